"""Which class is the event, and why: what the words of the two labels mean, in the languages that exports come in."""

import re
import unicodedata
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from engine.errors import Note, phrase, unknown
from engine.expressions.labels import match_key
from engine.settings import Settings
from engine.tables.lookup import places_of


def _normal(text: str) -> str:
    """Lower-case words without accents, parted by single spaces."""
    letters = unicodedata.normalize("NFKD", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text).casefold())
    plain = unicodedata.normalize("NFC", "".join(it for it in letters if not unicodedata.category(it).startswith("M")))
    return " ".join(re.findall(r"[^\W\d_]+", plain))


def _vocabulary(words: str) -> frozenset[str]:
    return frozenset(map(_normal, words.split()))


# Pairs that mean yes and no only as a pair. The first version of the defaults knew nothing else.
_FIRST_PAIRS = (
    *(("yes", "no"), ("y", "n"), ("true", "false"), ("t", "f")),
    *(("1", "0"), ("1", "-1"), ("positive", "negative")),
)
_PAIRS = (
    *_FIRST_PAIRS,
    ("j", "n"),
    ("s", "n"),
    ("o", "n"),
    ("+", "-"),
    ("(+)", "(-)"),
    ("○", "\N{MULTIPLICATION SIGN}"),
)
_YES = _vocabulary(
    """yes true positive pos present detected ja jah wahr positiv oui vrai positif sí sim verdadero verdadeiro vero
    positivo positiva waar positief kyllä tak ano igen da evet pozitif ya да так ναι نعم כן हाँ có ใช่
    예 네 있음 유 양성 해당 はい あり 有り 有 陽性 是 阳性"""
)
_NO = _vocabulary(
    """no false negative neg absent none nein falsch negativ non faux négatif não falso negativo negativa nee onwaar
    negatief nej nei ei nie ne nem nu hayır negatif tidak нет ні όχι لا לא नहीं không ไม่ ไม่ใช่
    아니오 아니요 없음 무 음성 いいえ なし 無し 無 陰性 否 无 不是 阴性"""
)
_ADVERSE = _vocabulary(
    """bad poor default defaulted defaulter delinquent late overdue arrears charged-off chargeoff written-off write-off
    bankrupt insolvent fraud fraudulent churn churned attrited cancelled canceled lapsed dead died death deceased fatal
    sick ill disease diseased infected malignant cancer tumor tumour relapse relapsed recurrence readmitted case event
    fail failed failure fault faulty defect defective rejected denied declined spam anomaly high-risk dropout
    schlecht ausfall ausgefallen betrug tot verstorben gestorben krank bösartig maligne abgelehnt
    mauvais défaut fraude décédé décès mort malade malin échec refusé
    malo mala moroso mora impago muerto fallecido enfermo maligno rechazado mau ruim inadimplente
    óbito morto doente
    cattivo deceduto malato slecht overleden ziek död zły kötü macet buruk плохой дефолт умер болен
    불량 연체 부도 부실 사망 악성 이탈 해지 사기 재발 환자 실패 거절
    不良 延滞 死亡 悪性 解約 再発 违约 逾期 坏 恶性 欺诈 流失 患病"""
)
_FAVOURABLE = _vocabulary(
    """good paid repaid show attended performing on-time solvent creditworthy legit legitimate genuine retained
    stayed alive living survived survivor censored healthy normal benign control cured pass passed ok
    approved accepted ham low-risk
    employed satisfied gut bezahlt lebend lebt überlebt gesund gutartig benigne bestanden bon payé remboursé vivant sain
    bénin bueno buena pagado vivo sano benigno aprobado bom pago adimplente saudável buono pagato
    goed betaald levend
    gezond dobry iyi lancar baik хороший жив здоров
    우량 양호 정상 생존 완납 상환 유지 건강 합격 승인 正常 生存 存活 良性 良好 優良 健康 完済 合格 好"""
)
# Words that deny the rest of a label. These and the affixes may also be joined to it, as in 'nonsmoker'.
_DENIALS = _vocabulary(
    """no not non never without free didn nicht kein keine ohne pas sans sin não sem senza niet geen ikke inte ej nie
    bez brak değil yok tidak bukan không не нет без 없음 아님 안함 なし 無し"""
)
_DENYING_AFFIXES = _vocabulary("비 미 무 불 非 未 無 无 不 没有 没")
# These deny only a word that is known: 'unpaid' and 'abnormal', but not 'inpatient'.
_DENYING_PREFIXES = ("un", "in", "im", "ab", "a", "dis")


class PositiveClass(NamedTuple):
    place: int
    reason: Note  # completes "'Bad' is the positive class, because"


def positive_class(classes: Sequence[str], counts: np.ndarray, settings: Settings) -> PositiveClass:
    """The class named, else the one whose label says that something happened, else the rarest."""
    if settings.positive is not None:
        place = int(places_of([settings.positive], classes)[0])
        if place < 0:
            raise unknown("class", settings.positive, classes)
        return PositiveClass(place, phrase("it was chosen"))
    reads_words, keys = settings.defaults_version > 1, [match_key(label) for label in classes]
    for yes, no in _PAIRS if reads_words else _FIRST_PAIRS:
        if sorted(keys) == sorted([yes, no]):
            return PositiveClass(keys.index(yes), phrase("it marks the event"))
    if reads_words and len(classes) == 2 and (found := _by_meaning(classes)):
        return found
    place = int(np.flatnonzero(counts == counts.min())[-1])
    if not np.ptp(counts):
        return PositiveClass(place, phrase("the classes are equally common and it sorts last"))
    return PositiveClass(place, phrase("it is the rarer" if len(classes) == 2 else "it is the rarest"))


def _by_meaning(classes: Sequence[str]) -> PositiveClass | None:
    texts = [_normal(label) for label in classes]
    answers = [_answer(text) for text in texts]
    if sorted(answers) == [-1, 1]:
        return PositiveClass(answers.index(1), phrase("it marks the event"))
    for place, (text, other) in enumerate([texts, texts[::-1]]):
        if _denies(other, text):
            if _harm(text) < 0:
                return PositiveClass(1 - place, phrase("it is the adverse outcome"))
            return PositiveClass(place, phrase("{label} denies it", label=classes[1 - place]))
    harms = [_harm(text) for text in texts]
    if harms[0] != harms[1]:
        place = int(np.argmax(harms))
        if harms[place] > 0:
            return PositiveClass(place, phrase("it is the adverse outcome"))
        return PositiveClass(place, phrase("{label} says that nothing went wrong", label=classes[1 - place]))
    absent = [answer < 0 or not _DENIALS.isdisjoint(text.split()) for answer, text in zip(answers, texts, strict=True)]
    if sum(absent) == 1:
        return PositiveClass(absent.index(False), phrase("{label} stands for no", label=classes[absent.index(True)]))
    return None


def _answer(text: str) -> int:
    """1 if a label says yes, as 'Ja' and 'HIV positive' do, -1 if it says no, and 0 if neither or both."""
    words = {text, *text.split()}
    return 0 if "not" in words else (not words.isdisjoint(_YES)) - (not words.isdisjoint(_NO))


def _denies(text: str, other: str) -> bool:
    text, other = text.replace(" ", ""), other.replace(" ", "")
    rests = {text.removeprefix(other), text.removesuffix(other)} - {text}
    return not rests.isdisjoint(_DENIALS | _DENYING_AFFIXES)


def _harm(text: str) -> int:
    """1 if a label says that something went wrong, -1 if that all went well, and 0 if neither or both."""
    words = text.split()
    terms = {*words, *map(" ".join, pairwise(words))}
    sign = int(np.sign(sum(map(_harm_of_term, terms))))
    return sign if _DENIALS.isdisjoint(words) else -sign


def _harm_of_term(term: str) -> int:
    if known := (term in _ADVERSE) - (term in _FAVOURABLE):
        return known
    for prefix in (*_DENYING_PREFIXES, *_DENYING_AFFIXES, "non"):
        if term.startswith(prefix) and term.removeprefix(prefix) in _FAVOURABLE:
            return 1
        if term.startswith(prefix) and term.removeprefix(prefix) in _ADVERSE:
            return -1
    # Korean, Chinese and Japanese join their words: 정상상환 begins with 정상, and 장기연체 ends in 연체.
    is_joined = len(term) > 2 and unicodedata.east_asian_width(term[0]) == "W"
    return int(np.sign(_harm_of_term(term[:2]) + _harm_of_term(term[-2:]))) if is_joined else 0
