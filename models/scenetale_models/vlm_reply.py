"""From whatever a chat model says to one plain sentence."""

import re

_LONGEST_REPLY, _FEWEST_WORDS, _MOST_WORDS = 20_000, 2, 70

_THINKING = re.compile(r"\A.*</think>|<think>.*", re.DOTALL)
_MARKUP = re.compile(
    r"^[ \t]*(#+ .*|```.*|>+|[-•] |\d+[.)] )|[*`]|(?<!\w)_+|_+(?!\w)|</?[\w|][^<>]{0,40}>"
    r"|(?<!\S)#\w+|[\u2600-\u27bf\ufe0f\U0001f000-\U0001faff]",
    re.MULTILINE,
)
_PREAMBLE = re.compile(
    r"""(?:
        (?:sure|certainly|of\ course|okay|ok|absolutely)[,.!]
      | here(?:['\u2019]s|\ is|\ are)\b[^:\n]{0,80}
        \b(?:caption|description|sentence)[^:\n]{0,80}[:\n]
      | (?:[\w-]+\ ){0,3}(?:caption|description|answer|assistant):
      | in\ (?:this|the)\ (?:image|photo|photograph|picture),?
        (?:\ (?:we|i|you)\ (?:can\ )?see|\ there\ (?:is|are))?
      | (?:this|the)\ (?:image|photo|photograph|picture)
        \ (?:shows|depicts|features|displays|captures|is\ of)\b
      | this\ is\ an?\ (?:image|photo|photograph|picture)\ of\b
    )\s*""",
    re.IGNORECASE | re.VERBOSE,
)
_REFUSAL = re.compile(
    r"(sorry|unfortunately|as an ai|i(['\u2019]m| am) (sorry|unable|not)"
    r"|i (can ?not|can['\u2019]t|don['\u2019]t|do not|apologi[sz]e))\b",
    re.IGNORECASE,
)
_SENTENCE_END = re.compile(
    r"(?<!\b[A-Z])(?<!\b(?:St|Mt|Mr|Ms|Dr))(?<!\bMrs)[.!?]+[\"\u201d]?(?=\s+[^a-z\s]|\s*$)"
)
_STUTTER = re.compile(r"\b(\w+(?:\W+\w+){0,4})(?:\W+\1\b){2}", re.IGNORECASE)


def to_sentence(reply: str, finished: bool = True) -> str | None:
    """The reply's first sentence, or None if it has no usable one.

    `finished` is false when a limit on tokens cut the reply short.
    """
    text = "".join(c for c in reply[:_LONGEST_REPLY] if c.isprintable() or c.isspace())
    text = _MARKUP.sub("", _THINKING.sub("", text)).strip()
    while preamble := _PREAMBLE.match(text):
        text = text[preamble.end() :]
    paragraph, *others = re.split(r"\n\s*\n", text, maxsplit=1)
    text = " ".join(paragraph.split())
    if end := _SENTENCE_END.search(text):
        text = text[: end.end()]
    elif not finished and not others:
        return None
    if text.startswith(('"', "\u201c")) and len(re.findall('["\u201c\u201d]', text)) <= 2:
        text = text[1:].removesuffix('"').removesuffix("\u201d")
    words = len(re.findall(r"\w+", text))
    if not _FEWEST_WORDS <= words <= _MOST_WORDS or _REFUSAL.match(text) or _STUTTER.search(text):
        return None
    if not re.search(r"[.!?][\"\u201d]?$", text):
        text = text.rstrip(",;: ") + "."
    return text[0].upper() + text[1:]
