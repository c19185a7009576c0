"""Notices a server that cuts a long prompt short without saying so, as Ollama does.

The reported count of prompt tokens only raises the suspicion, since tokenizers differ and some
servers leave a cached prefix out of it. The proof is that a longer prompt gets the same count.
"""

from dataclasses import replace

from hintgate.graph.policies.chat.model import Request, rough_tokens

_MIN_KEPT_TOKENS = 1024  # half of the smallest context that Ollama has had by default
_TOKENS_PER_WORD = 0.8  # below what any tokenizer needs
_ROUND_SIZES = (512, 500)
_KEPT_FROM_START = 3


def is_suspect(request: Request, prompt_tokens: int, from_ollama: bool) -> bool:
    if prompt_tokens < _MIN_KEPT_TOKENS:
        return False
    texts = (request.prompt.text, *request.turns)
    words = sum(any(map(str.isalpha, word)) for text in texts for word in text.split())
    if prompt_tokens < _TOKENS_PER_WORD * words:
        return True
    # Japanese has no words to count. But Ollama keeps the context, or half of it and a few more.
    round_size = any(prompt_tokens % size <= _KEPT_FROM_START for size in _ROUND_SIZES)
    return from_ollama and round_size and prompt_tokens < rough_tokens(*texts)


def lengthened(request: Request) -> Request:
    """The same prompt with a few more words, for a reply of next to nothing."""
    *earlier, last = request.turns
    return replace(request, turns=(*earlier, last + " and so on" * 8), max_tokens=1, headroom=0)
