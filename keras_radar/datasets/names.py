"""What the name of a folder, file, variable or column says that it holds."""

import functools
import re
import unicodedata

from keras_radar.io.tables import LABEL_WORDS

_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_SPLIT = re.compile(r"(?:[xy]|is)?(train|test|val)(ing|id|idation)?([xy]|set|data|labels?|idx)?")
_ROLES = {
    "names": r"(.* )?(class|label|target) ?names|classes|names|categories",
    "fact": r"(.* )?(az|azimuth|aspect|angles?|elevation|depression|deg|snr)( .*)?",
    "group": r"(?!(n|num|number|low|high|band) )(.* )?(rec|record|recording|track|run|pass|flight"
    r"|group|session|sortie|trial)s?( ?(id|no|nr|num|number|idx|index|name|label)s?)?",
    "label": rf"(?!(n|num|number) )(.* )?(train|test|val)?({'|'.join(LABEL_WORDS)})"
    r"((train|test|val)(ing|id|idation)?)?(?! count)( .*)?",
    "split": r"(.* )?(split|subset|set|partition|fold)s?( (id|no|idx|index|name|type))?",
    "frequencies": r"f|(.* )?(freq[a-z]*|f?[kmg]?hz)( .*)?",
    "ranges": r"(.* )?(ranges?|distance)( .*)?",
    "other": r"(.* )?(time|date|day|files?|filename|band|pol|polari[sz]ation)( .*)?",
}

_cached = functools.lru_cache(4096)  # Thousands of files ask about the same few names.


def words(name: str) -> list[str]:
    """Splits `trainLabels`, `TRAIN_LABELS` and the like into lower-case words."""
    return [word.lower() for word in _WORD.findall(re.sub("Hz", "hz", name))]


@_cached
def role_of(name: str) -> str | None:
    """Returns what a variable is called: `label`, `group`, `split` or another key of `_ROLES`."""
    text = " ".join(words(without_split(name.rpartition(".")[2])))
    return next((role for role, form in _ROLES.items() if re.fullmatch(form, text)), None)


@_cached
def split_of(name: str) -> str | None:
    """Returns `"train"`, `"test"` or `"val"` if the name says exactly one of them."""
    splits = {match[1] for word in words(name) if (match := _SPLIT.fullmatch(word))}
    return splits.pop() if len(splits) == 1 else None


@_cached
def without_split(name: str) -> str:
    """Returns the rest of `An-26_train` or `testCessna`, as it is spelled."""
    bare = _WORD.sub(lambda word: "" if _SPLIT.fullmatch(word[0].lower()) else word[0], name)
    return bare.strip(" _-.") or name


@_cached
def plain(name: str) -> str:
    """Returns what `x_train`, `X_test` and `testX` share."""
    text = unicodedata.normalize("NFC", name).lower()
    if split_of(name):
        text = re.sub(r"(train|test|val)(ing|idation|id)?", "", text) or text
    return re.sub(r"[\s_/.]", "", text)
