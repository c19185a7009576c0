"""Gives a question and its close paraphrases one key.

It errs towards telling questions apart, since an answer is reused on the key alone. A word is
ignored or replaced only in a place where it can mean nothing else: the "a" of "plan a" stays, as
does the "purchase" of "purchase order". The order of words stays too, as it says who does what to
whom. So do plurals: ldaps is not ldap.
Embeddings would not do: they put "minimum" beside "maximum" and 2024 beside 2025.
"""

import re
import unicodedata

from hintgate.text.digest import digest
from hintgate.text.terms import UNSPACED

_PREPOSITIONS = "in|on|at|to|from|for|by|with|without|before|after|during|per"
_ASKS = "what|which|who|when|where|why|how|can|may|must|do|does|did|is|are|was|were"
_WORD = rf"(?!(?:of|{_PREPOSITIONS}|{_ASKS})\b)\w+"
_NOUN = rf"({_WORD}(?: {_WORD}){{0,2}})"
_WHO = r"((?:an? )?\w+)"
_OPEN = r"(?=(?:what|which|who|when|where|why|how)\b)"
_REWRITES = [
    (re.compile(pattern), plain)
    for pattern, plain in (
        (r"^(?:(?:hi|hello|hey|quick question)[,:.!] |please,? )+", ""),
        (r"[,.?!] (?:please|thanks)\W*$", ""),
        (r"^(?:(?:can|could|would) you )?(?:please )?tell me " + _OPEN, ""),
        (r"^(?:do you know|i want to know) " + _OPEN, ""),
        (r"\b(what|who|where|when|how|it|that|there)'s\b", r"\1 is"),
        (r"\bcan(?:no|')t\b", "can not"),
        (r"\bwon't\b", "will not"),
        (r"n't\b", " not"),
        (r"(?:^|(?<= ))the (?=\w)", ""),
        # Any other phrase could belong to the question's last noun: "a plant in Oslo".
        (rf"^(in \d{{4}}), ((?:{_ASKS}) [^,?]+)\?*$", r"\2 \1"),
        (r"^what is (?:price|cost) (?:of|for) (?:an? (?=\w))?", "what is price of "),
        (r"^how much (?:do|does) (?:an? (?=\w))?(.*) cost\W*$", r"what is price of \1"),
        (r"^how (?:do|can) (?:i|we)\b", "how to"),
        (r"^which(?= \w)", "what"),
        (r"^whom(?= \w)", "who"),
        # Only in a yes or no question: "What do I need to print?" asks for a printer.
        (rf"^(?:do|does) {_WHO} (?<!not )(?:have|need) to\b", r"must \1"),
        (rf"^(?:am|is|are) {_WHO} (?<!not )required to\b", r"must \1"),
        (rf"\b(?:am|is|are) {_WHO} (?<!not )(?:allowed|permitted) to\b", r"can \1"),
        (r"^((?:what|when|where|how) )?may(?= \w+ \w)", r"\1can"),
        (rf"\b(?:am|is|are) {_WHO} (?<!not )entitled to\b", r"do \1 get"),
        (r"^(how (?:many|much) .*\bdo \w+) receive\W*$", r"\1 get"),
        (r"\bdo staff get\b", "do employees get"),
        (r"\bdo we get\b", "do i get"),
        (r"^(how to|(?:can|must) i) (\w+) an? (?=\w)(?!(?:few|little)\b)", r"\1 \2 "),
        (r"([何誰].*|いつ|どこ|いくら)(?:でしょうか|ですか)[?。 ]*$", r"\1"),
        (r"を教えて(?:ください|下さい)?[?。 ]*$", "は何"),
        (rf"^(who (?:is|are|was|were)) {_NOUN} of {_NOUN}\?*$", r"\1 \3's \2"),
        # "Days of leave" are "leave days", but cups of coffee are not coffee cups.
        (rf"^(how many) (hours|days|weeks|months) of {_NOUN}(?= (?:{_ASKS})\b)", r"\1 \3 \2"),
    )
]
_TOKEN = re.compile(
    rf"[{UNSPACED}]+|(?<!\w)\.?\w+(?:[-./:,']\w+)*|\w+|[^\w\s?!.,\"'。、「」]"
    r"|!(?=[=\w])|(?<=\d)[\"']|(?<= )\.+"  # marks that are no punctuation here
)
# Case tells "Zone A" from an article, IT from "it", -R from -r and mW from MW.
_BY_CASE = re.compile(r"(?<=\w )A\b(?!')|(?<!\w)-[A-Z]\b|[A-Za-z]+[A-Z][A-Za-z]*")
_IN_A_NAME = re.compile(r"(?<=\w )([A-Z]\w* of)(?= [A-Z])")
_RELATIVE = re.compile(
    r"\b(?:today|tonight|tomorrow|yesterday|now|current(?:ly)?|latest|upcoming|until|ago|next"
    r"|at (?:the moment|present)|(?:this|last) (?:\w+ )?"
    r"(?:year|quarter|month|week|weekend|\w+day|morning|afternoon|evening|night))\b"
    r"|[今本明昨]日|[今来先][週月期]|[今来去昨]年|今[夜朝]|現在|最新|次の"
    r"|\b(?:сегодня|завтра|вчера|сейчас|(?:эт|следующ|прошл)\w+ (?:году|месяце|неделе))\b",
    re.IGNORECASE,
)


def question_signature(question: str) -> str:
    text = re.sub("[⁰¹²³⁴-⁹]+", r"^\g<0>", question)  # or 10² would become 102
    text = " ".join(unicodedata.normalize("NFKC", text).replace("’", "'").split())
    text = _BY_CASE.sub(_with_its_case, _IN_A_NAME.sub(r"\1_", text)).casefold()
    for pattern, plain in _REWRITES:
        text = pattern.sub(plain, text)
    return digest(*_TOKEN.findall(text))


def depends_on_the_day(question: str) -> bool:
    """Whether the same words may ask something else tomorrow, as "this year" does."""
    return _RELATIVE.search(question) is not None


def _with_its_case(word: re.Match[str]) -> str:
    return f"{word[0]}_{''.join(str(int(letter.isupper())) for letter in word[0])}"
