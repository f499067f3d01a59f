"""Which encoding a text file is in.

Tables hold a few short words among many digits, too little for detectors made for prose. So each Windows code
page is scored by how many bits its reading of those words would take to write down: the likeliest costs least.
"""

import codecs
import math
import re
import unicodedata
from collections.abc import Callable
from functools import partial
from typing import BinaryIO

from engine.errors import FourfoldError, Note

_BOMS = [
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
]
# The letters beyond ASCII of each language that a code page serves.
_LATIN = {
    "cp1252": ["äöüß", "éèàêçôîùâëïûœ", "áéíóúñü", "ãçéáíóõêâúôà", "àèéìòù", "åäöé", "æøåé", "éëïöü"],
    "cp1250": ["ąćęłńóśźż", "áčďéěíňóřšťúůýž", "áäčďéíľňóôšťúýž", "áéíóöőúüű", "čćđšž", "ăâîşţ"],
    "cp1254": ["çğıöşüİ"],
    "cp1257": ["ąčęėįšųūž", "āčēģīķļņšūž", "äöõüšž"],
    "mac_roman": ["äöüß", "éèàêçôîùâ", "áéíóúñ"],
}
# Whole alphabets: the commonest letters, then the name that Unicode gives the script.
_ALPHABETS = {
    "cp1251": ("оеаинтсрвлкмдпуі", "CYRILLIC"),
    "cp1253": ("αοιετσνηυρπκμλςάέίό", "GREEK"),
    "cp1255": ("יוהלארתבמשנםע", "HEBREW"),
    "cp1256": ("اليمونرتبةعدس", "ARABIC"),
    "cp874": ("านรอกเงมยลวดทสต่้ัี", "THAI"),
}
_COMMON_HANGUL = frozenset(
    "가각간감강개거건결경계고공과관광교구국군그금급기나남내년노능다단담당대도동득등라량력령로료류률름리마만매명모목무문물"
    "미민바반발방배번법변별보복본부분불비사산상색생서선성세소속수시식신실아악안액야약양어업없여역연영예오온용우울원월위유"
    "율은음의이인일입자작장재저적전점정제조종주중증지직진차채천체출치타탈태통평포표품하학한합항해행현형호화환활황회효후"
)
_COMMON_HAN = frozenset(
    "的一是不了在人有中大为為上个個国國年月日时時分数數量名称稱类類别別型性男女龄齡收入出地区區域市省东東西南北京高低"
    "正常异異否无無状狀态態果结結率比价價格金额額度重身体體学學生成工作业業产產品用户戶客号號编編级級等期违違约約逾良好"
)
_COMMON_SIGNS = frozenset("€£¥°µ²³±×§©®™–—‘’“”„«»…·•№ºª½\xa0")
_HEAD_START = {"cp1252": 3.0, "cp1250": 1.0, "cp1251": 2.0, "cp949": 2.0, "cp932": 2.0, "gb18030": 2.0, "cp950": 1.0}
_ASCII_BITS = 4.5
_RARE_BITS = 18.0
_CLOSE_BITS = 3.0
_HIGH_WORDS = re.compile(rb"[\x40-\x7e]{0,20}+[\x80-\xff][\x40-\x7e\x80-\xff]*")


def checked_encoding(name: str) -> str:
    """Python's name for an encoding that the user gave."""
    try:
        b"0000".decode(name, "ignore")
        found = codecs.lookup(name).name
    except (LookupError, ValueError):
        raise FourfoldError(
            f"There is no encoding called '{name}'. Try utf-8, utf-16, cp1252 (Western), cp1250 (Central European), "
            "cp1251 (Cyrillic), cp949 (Korean), cp932 (Japanese), gb18030 or cp950 (Chinese)."
        ) from None
    return "utf-8" if found == "utf-8-sig" else found


def wide_encoding(head: bytes) -> str | None:
    """UTF-16 or UTF-32, known by a byte-order mark or by the zero bytes of digits and separators."""
    for mark, name in _BOMS:
        if head.startswith(mark):
            return name
    size = len(head) // 4
    zeros = [head[offset : 4 * size : 4].count(0) / max(size, 1) for offset in range(4)]
    if min(zeros[2:]) > 0.9 and zeros[0] < 0.1:
        return "utf-32-le"
    if min(zeros[:2]) > 0.9 and zeros[3] < 0.1:
        return "utf-32-be"
    even, odd = zeros[0] + zeros[2], zeros[1] + zeros[3]
    if max(even, odd) > 0.3 and min(even, odd) < max(even, odd) / 5:
        return "utf-16-le" if odd > even else "utf-16-be"
    return None


def guess_code_page(file: BinaryIO) -> tuple[str, list[Note]]:
    """The encoding of a file that is not valid UTF-8. "utf-8" means that it is, but for a few damaged bytes."""
    words = _high_words(file)
    sample = b" ".join(words)
    as_utf8 = sample.decode(errors="replace")
    damaged = as_utf8.count("\ufffd")
    file.seek(0)
    if file.read(3) == codecs.BOM_UTF8 or sum(not character.isascii() for character in as_utf8) >= 4 * damaged:
        return "utf-8", []

    costs: dict[str, float] = {}
    readings = {}
    for name, models in _models().items():
        try:
            text = sample.decode(name)
        except UnicodeDecodeError:
            continue
        readings[name] = text
        costs[name] = min(_cost(text, model) for model in models) - _HEAD_START.get(name, 0)
    ranked = sorted(costs, key=costs.__getitem__)  # never empty: mac_roman reads any byte
    best = ranked[0]
    rivals = [name for name in ranked if readings[name] != readings[best]]
    if costs[best] > 9 * len(sample):  # worse than random bytes: none of the code pages above
        from charset_normalizer import from_bytes

        match = from_bytes(sample).best()
        best, rivals = (match.encoding if match else best), ranked
    elif not rivals or costs[rivals[0]] - costs[best] > _CLOSE_BITS:
        return best, []
    message = (
        f"The file does not say which encoding it is in. It is read as {best}, which gives "
        f"'{words[0].decode(best, 'replace')[:40]}'. If that is garbled, set the encoding (--encoding)."
    )
    return best, [Note("ambiguous", message)]


def _high_words(file: BinaryIO) -> list[bytes]:
    """The first few hundred different words that have a byte beyond ASCII."""
    file.seek(0)
    words: dict[bytes, None] = {}
    searched = 0
    while len(words) < 300 and searched < 4 and (block := file.read(2**18) + file.readline(2**18)):
        if not block.isascii():
            words.update(dict.fromkeys(_HIGH_WORDS.findall(block)))
            searched += 1
    return [word for word in words if len(word) <= 400][:300] or list(words)[:1]


Model = Callable[[str, str], float]  # the bits for a character beyond ASCII, given the character before it


def _models() -> dict[str, list[Model]]:
    models: dict[str, list[Model]] = {
        name: [partial(_latin, letters) for letters in languages] for name, languages in _LATIN.items()
    }
    models |= {name: [partial(_alphabet, *script)] for name, script in _ALPHABETS.items()}
    return models | {name: [partial(_east_asian, name)] for name in ("cp949", "cp932", "gb18030", "cp950")}


def _cost(text: str, model: Model) -> float:
    bits = 0.0
    for before, character in zip(" " + text, text, strict=False):
        if not character.isascii():
            bits += model(character, before)
        else:
            # A Latin letter hard after a letter of another script is more likely half of a misread character.
            bits += _ASCII_BITS + 5 * (character.isalpha() and before.isalpha() and ord(before) > 0x24F)
        bits += 6 * (character.isupper() and before.islower() and not (character + before).isascii())
    return bits


def _sign(character: str, before: str) -> float:
    return 7 + 3 * (before != " ") if character in _COMMON_SIGNS else _RARE_BITS


def _latin(letters: str, character: str, before: str) -> float:
    if character in _COMMON_SIGNS or not character.isalpha():
        return _sign(character, before)
    native = character in letters or character.lower() in letters
    return (3 + math.log2(len(letters)) if native else 10) + 3 * (not before.isascii()) + character.isupper()


def _alphabet(commonest: str, script: str, character: str, before: str) -> float:
    if not unicodedata.name(character, "").startswith(script):
        return _sign(character, before)
    bits = 4.2 if character.lower() in commonest else 7.5
    return bits + character.isupper() + 6 * (before.isascii() and before.isalpha())


def _east_asian(name: str, character: str, before: str) -> float:
    """Each standard puts its everyday characters in one range of lead bytes, and the rare ones after."""
    code = character.encode(name, "replace")
    lead, trail = code[0], code[-1]
    if len(code) != 2:
        bits = 9.0 if "ｦ" <= character <= "ﾟ" else 2 * _RARE_BITS
    elif name == "cp949":
        everyday = 0xB0 <= lead <= 0xC8 and trail > 0xA0
        bits = 8 if character in _COMMON_HANGUL else 11.5 if everyday else _RARE_BITS
    elif character in _COMMON_HAN:
        bits = 8.5
    elif name == "cp932":
        bits = 7.5 if "ぁ" <= character <= "ー" else 12 if 0x88 <= lead <= 0x98 else _RARE_BITS
    elif name == "gb18030":
        bits = 12.5 if 0xB0 <= lead <= 0xD7 and trail > 0xA0 else _RARE_BITS
    else:
        bits = 13 if 0xA4 <= lead <= 0xC6 else _RARE_BITS
    if character in "、。，（）：％・～℃㎡":
        bits = 10
    return bits + 5 * (before.isascii() and before.islower())
