"""Columns that only name or number rows, and columns of free text.

Values alone rarely prove it: a measurement can be whole, unique and sorted. So the column's name counts too.
"""

import re

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


_ID = _set("id ids uuid guid uid pid rowid ssn mrn isbn identifier barcode 아이디 학번 사번")
_NUMBER = _set("no nr num number numero número nummer n° nº № # code key ref index idx seq serial 번호 番号 编号")
_ROW = _set("row rows rownames rowname rownum line obs observation record unnamed s sl sr 순번 연번 序号")
_UNIT = _set(
    "subject subj patient participant respondent customer client user person individual student employee member "
    "account case sample specimen animal order invoice ticket transaction loan policy application passenger "
    "household phone 고객 환자 회원"
)
_PERSON = _set(
    "patient participant respondent customer client user person student employee member passenger borrower "
    "applicant name surname full first last 이름 성명 고객명 환자명"
)
_CLASS = _set("class label target category type group status outcome species cluster grade level")
_MEASURE = _set(
    "x t age dose dosage time day days week weeks month months year years hour hours minute minutes second seconds "
    "rank score count size length height weight depth distance temperature temp price amount level value "
    "concentration experience income"
)
_REMARK = _set("comment comments note notes remark remarks description feedback review text message 비고 메모")
_DATE = _set("date datum fecha dob birthday birthdate timestamp datetime 날짜 일자 日付 日期")

_INDEX_NAMES = _set("rownames row.names level_0")
_NAMING = _NUMBER | _ROW | _UNIT
_UNIT_AND_NUMBER = frozenset(unit + end for unit in _UNIT for end in ("", "id", "no", "nr", "number"))
_ACCOUNT = "|".join(
    _UNIT
    | _set("acct acc acnt cust card contract claim borrower applicant mobile telephone tel emp konto kunden vertrags")
    | _set("patienten personal compte cuenta conta cliente contrato contrat dossier klant rekening")
)
_ITS_NUMBER = "id|no|nr|nbr|nro|num|number|nummer|numero|número|numéro|key|ref"
_IS_ACCOUNT_NAME = re.compile(
    rf"(?:{_ACCOUNT})+(?:{_ITS_NUMBER})|(?:n°|nº|nro|numero|número|numéro)(?:de|da|do|di)?(?:{_ACCOUNT})|iban|msisdn|imei"
).fullmatch
_CODE = _ID | _NUMBER | _set("cd codes código codigo 코드 コード 代码")
_AMOUNT = _MEASURE | _set("amt balance bal salary qty quantity total cost limit sum betrag alter edad monat mes")
_BIRTH = re.compile(r"birth|born|\bdob\b|\bbday\b|\bgeb|naissance|nacim|nasc|рожд|생년|생일|출생|生年|出生|生日").search
# The first of these that a name has says what its clock readings are.
_TIMINGS = {
    "length": _set("hour hours hrs hh sleep worked stunden heures horas"),
    "minutes": _set("min mins minutes mm sec secs seconds ss call talk hold handle pace lap split song track 통화시간"),
    "moment": _set("start end begin arrival departure at clock uhrzeit hora heure 시각 時刻 timestamp bedtime"),
}
_LENGTH = _set("duration length elapsed wait waiting runtime dauer durée duración duração 소요시간")
_LOWER_WORDS = re.compile(r"[a-z]+|#").findall
_JOINS = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[^\x00-\x7f])(?=ID)").sub
_WORDS = re.compile(r"n°|[^\W\d_]+|[#№]").findall

_FEWEST_ROWS = 10  # in a smaller table any column may be unique by chance
_MANY_LEVELS = 20
_NEARLY_ALL = 0.9
LONG_NUMBER = 10**8
_MOST_DIGITS = 34  # as in the longest IBAN
_VERY_MANY_LEVELS = 100
# A level is small if it has under this share of the rows, and under this many.
_SMALL_SHARE, _SMALL_ROWS = 0.01, 100


def is_code_or_date_name(name: str) -> bool:
    tests = (is_identifier_name, is_account_name, is_postcode_name, is_date_name)
    return name.lower() in _INDEX_NAMES or any(test(name) for test in tests)


def is_date_name(name: str) -> bool:
    words = _words(name)
    return bool(_DATE & set(words)) and not {"to", "since", "days"} & set(words)


def is_account_name(name: str) -> bool:
    """'ACCOUNTNUM', 'cust_nbr', 'Kontonummer' and 'número de cuenta'."""
    return bool(_IS_ACCOUNT_NAME("".join(_words(name))))


def is_birth_name(name: str) -> bool:
    return bool(_BIRTH(" ".join(_words(name))))


def is_code_name(name: str) -> bool:
    return is_identifier_name(name) or is_account_name(name) or bool(_CODE & set(_words(name)[-1:]))


def is_amount_or_date_name(name: str) -> bool:
    return not is_code_name(name) and (bool(_AMOUNT & set(_words(name))) or is_date_name(name))


def timing_of(name: str) -> str | None:
    """What a name says of a cell such as 4:20: a "moment" in the day, a "length" of time, or one in "minutes"."""
    words = set(_words(name))
    found = [timing for timing, known in _TIMINGS.items() if words & known]
    if "moment" in found and not words & _LENGTH:
        return "moment"
    if found and found[0] != "moment":
        return found[0]
    return "length" if words & _LENGTH else "moment" if words <= {"time", "of", "day"} else None


def is_postcode_name(name: str) -> bool:
    return "".join(_words(name)) in ("zip", "zipcode", "postcode", "postalcode", "plz", "우편번호", "郵便番号")


def is_identifier_name(name: str) -> bool:
    """'id', 'PassengerId', 'Row', 'Sample Number' and 'patient'; not 'number of rooms' or 'body mass index'."""
    words = _words(name)
    if not words or _CLASS & set(words) or (len(words) > 1 and words[0] in ("has", "is", "num", "number", "no")):
        return False
    if words[0] in _ID or words[-1] in _ID or words[-1].endswith(("번호", "番号", "编号")):
        return True
    if len(words) == 1 and words[0] in _UNIT_AND_NUMBER:
        return True
    return _NAMING.issuperset(words) and words != ["s"] and not words[-1].endswith("s")


def is_numeric_identifier(values: np.ndarray, name: str, *, is_index: bool, alone: bool) -> bool:
    """`is_index` says that it is stored or placed as an index; `alone` says that there is no other possible feature."""
    top = values[:32]
    if np.any((top != np.floor(top)) & ~np.isnan(top)):
        return False
    if is_index or is_identifier_name(name) or name.lower() in _INDEX_NAMES:
        present = values[~np.isnan(values)]
        if len(present) < 3 or np.any(present != np.floor(present)):
            return False
        levels = len(pd.unique(present))  # the index of frames that were stacked repeats
        return (is_index and levels > _MANY_LEVELS) or _enough_levels(levels, len(present), name, coded=True)
    # With no hint in the name, only an unbroken count down the file is evidence enough. R calls its index X.
    if alone or len(values) < _MANY_LEVELS or (name != "X" and _MEASURE & set(_words(name))):
        return False
    if (values[0] not in (0, 1) and len(values) < 100) or not np.isfinite(values[0]):
        return False
    return values[-1] == values[0] + len(values) - 1 and np.array_equal(values, values[0] + np.arange(len(values)))


def are_account_numbers(values: np.ndarray) -> bool:
    """Long whole numbers, all different and of one length. Amounts vary in length, or are round."""
    some = values[:: len(values) // 10_000 + 1]
    some = some[np.isfinite(some)]
    if len(some) < 2 * _MANY_LEVELS or some.min() < LONG_NUMBER or np.any(some % 1) or np.mean(some % 10 == 0) > 0.5:
        return False
    digits = {len(f"{end:.0f}") for end in (some.min(), some.max())}
    is_unix_time = digits <= {10, 13, 16, 19} and f"{some.max():.0f}" < "19"
    is_plausible = len(digits) == 1 and max(digits) <= _MOST_DIGITS and not is_unix_time
    return is_plausible and len(pd.unique(some)) >= _NEARLY_ALL * len(some)


def infer_text_kind(words: pa.Array, rows: int, name: str, *, is_index: bool) -> str:
    """'text', 'identifier' or 'categorical', for the different `words` that fill `rows` cells."""
    levels = len(words)
    if levels < 3:
        return "categorical"
    some = words.take(np.linspace(0, levels - 1, min(levels, 200)).astype(int)).to_pylist()
    # Scripts without spaces say about as much in three characters as others in a word.
    length = np.mean([max(len(word.split()), len(re.findall("[\u3040-\u9fff]", word)) / 3) for word in some])
    unique = rows >= _FEWEST_ROWS and levels >= (_NEARLY_ALL if levels < 100 else 0.75) * rows
    if _REMARK & set(_words(name)[-1:]) and length >= 3 and levels > 5:
        return "text"
    if length >= 5 and (unique or levels > max(_MANY_LEVELS, rows / 3)):
        return "text"
    if unique:
        return "identifier"
    if is_index or is_identifier_name(name):
        coded = bool(_ID & set(_words(name))) or pc.all(pc.match_substring_regex(words[:200], r"\d")).as_py()
        if _enough_levels(levels, rows, name, coded=coded):
            return "identifier"
    return "categorical"


def has_small_levels(labels: pd.Categorical, name: str) -> bool:
    """Whether a category may be people's names: it is headed so, or most rows are in its hundreds of small levels."""
    if len(labels.categories) <= _MANY_LEVELS:
        return False
    if (words := _words(name)) and _PERSON.issuperset(words):
        return True
    counts = np.bincount(labels.codes[labels.codes >= 0])
    small = counts < min(_SMALL_SHARE * counts.sum(), _SMALL_ROWS)
    return len(counts) > _VERY_MANY_LEVELS and 2 * counts[small].sum() > counts.sum()


def _enough_levels(levels: int, rows: int, name: str, *, coded: bool) -> bool:
    """Whether a column that is named like an identifier has the values of one, repeats allowed."""
    if levels >= _NEARLY_ALL * rows:
        return True
    words = set(_words(name))
    # 'subject' and 'patient_id' repeat with each visit. A 'region_id' with a dozen values is a category.
    if coded and words & (_UNIT | _ID) and words <= _UNIT | _ID | _NUMBER:
        return levels >= 8
    if words & _ID:
        return levels > _MANY_LEVELS
    return coded and levels > max(_MANY_LEVELS, rows / 5)


def _words(name: str) -> list[str]:
    return _LOWER_WORDS(name) if name.isascii() and name.islower() else _WORDS(_JOINS(" ", name).casefold())
