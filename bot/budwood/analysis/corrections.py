"""Whether a user's turn says that the agent got something wrong, and in what way.

The rules favour precision: a false correction blames a skill that did its job. English words count alone only if they
tie a mistake to the agent, by "you", by "still" or "again", or by a "that" with nothing else to refer to. Weaker words
count when the session bears them out: the agent had just claimed success, was stopped, or concedes in its next reply.
"""

import re
from typing import Literal, cast

from budwood.traces.session import Occasion

Kind = Literal["undo", "misunderstood", "overreach", "omission", "did_not_work", "wrong", "redirected"]

_READ_CHARACTERS = 300
_REPLY_CHARACTERS = 120
_ORDER_WORDS = 8
_THAT = r"(?:that|this|it|these|those)"
_IS = r"(?:'s|'re| is| was| are| were| looks| seems)"
_HAVE = r"you(?:'ve| have)? (?:(?:just|also|still|again|completely|accidentally) )?"
_WORK = r"(?:code|fix|changes?|patch|script|solution|answer|command|edits?)"
_YOURS = rf"(?:your (?:\w+ )?{_WORK}|the (?:\w+ ){{1,2}}you(?: just)? (?:gave|wrote|made|added|created)(?: me)?)"
_DOES_NOT = r"(?:didn't|did not|doesn't|does not|don't|do not|won't)"
_FAILS = (
    rf"(?: (?:also |just )?{_DOES_NOT} (?:seem to )?(?:work|fix|help|solve|compile|build|run|do anything)\b"
    rf"|(?:{_IS} not| isn't| aren't) working| (?:gives|throws|causes) (?:\w+ ){{0,3}}(?:error|exception)| broke\b)"
)
_RIGHT = r"(?:quite )?(?:right\b(?! now)|correct|true|the (?:right|correct))"
_IS_WRONG = (
    rf"(?:{_IS} (?:(?:all|also|just|completely|totally) )?(?:wrong|incorrect|the wrong|not {_RIGHT})"
    rf"| (?:isn't|aren't|(?:doesn't|does not) (?:look|seem|sound)) {_RIGHT})"
)
# A few words that say what is meant. They begin neither a question nor an order, where a fault may be only supposed.
_SUBJECT = (
    r"(?!(?:do|does|did|is|are|can|could|should|would|will|what|why|how|when(?! i )|make|check|ensure|verify|keep|fix"
    r"|add|so that)\b)(?:\S++(?<![.!?]) ){0,7}"
)
_IS_AMISS = (
    r"(?:not(?! sure)|no|nothing|isn't|aren't|doesn't|does not|didn't|did not|can't|cannot|won't|broken|wrong|missing"
    r"|(?:fail|crash|hang|error|throw|happen|appear|show|see|get|say)(?:s|es|ing|ting|ed)?"
    r"|empty|blank|stuck|too|same|(?:\w+ )?the (?:old|wrong|same))\b"
)

# These count at the start of any clause.
_CLAUSES: dict[Kind, list[str]] = {
    "undo": [
        rf"(?:undo|revert|roll back)(?: {_THAT}| please)?$",
        rf"(?:undo|revert|roll back) (?:your |what you|(?:all )?(?:the last|that|those|these) {_WORK})",
    ],
    "misunderstood": [
        rf"(?:{_THAT}(?:{_IS} (?:still )?not| isn't| wasn't)|not) (?:exactly |quite |really )?"
        r"what i(?:'m| am| was)? (?:ask|mean|want|said|need|expect|had in mind|looking)",
        rf"{_HAVE}(?:misunderstood|misread)|you(?:'re| are) (?:misunderstanding|not listening)",
        r"(?:didn't|did not) (?:i|we) (?:say|tell|ask|agree)|i (?:didn't|did not|never) (?:say|mean)\b",
        r"i (?:already |just )?(?:told|asked) you (?:to|not|for)\b",
    ],
    "overreach": [
        r"i (?:didn't|did not|never) (?:ask (?:you|for)|tell you to|want you to)\b|who (?:told|asked) you",
        r"why (?:(?:the|on) (?:\w+ ){1,2})?(?:did|would|are|have|didn't|aren't|haven't) (?:you|u) "
        r"(?!think|say|recommend|suggest|cho)",
        r"you (?:should(?:n't| not)? have|can't just|cannot just)\b|what are you doing|you keep \w+ing",
        rf"{_HAVE}(?:removed|deleted|broke|overwrote|messed up)",
    ],
    "omission": [
        rf"{_HAVE}(?:forgot|missed|skipped|ignored|left out)|you were supposed to|you(?:'re| are) (?:still )?missing",
        r"you (?:still |also )?(?:didn't|did not|haven't|have not) (?!need|have to|know|hear|do anything wrong)\w",
    ],
    "did_not_work": [
        rf"{_SUBJECT}still {_IS_AMISS}",
        r"(?:i(?:'m| am)? )?(?:get|getting|got|see|seeing) the (?:exact )?same (?:error|problem|issue)",
        r"(?:the )?(?:error|issue|problem|bug) (?:(?:still )?persists|is still)",
        rf"{_SUBJECT}(?:fail(?:s|ed|ing)|broke|broken|crash(?:es|ed)) (?:again|now|(?:for|with) the (?:\w+ )?same)",
        rf"{_YOURS}{_FAILS}|(?:{_THAT}|the fix) (?:didn't|did not) (?:work|fix|help|solve|change)",
    ],
    "wrong": [
        r"you(?:'re| are| were) (?:wrong|incorrect|not correct|mistaken|hallucinating)|you (?:said|claimed|told me)\b",
        rf"{_HAVE}(?:(?:made|got|used|picked|edited|changed) (?:the wrong|it wrong|a mistake)|made \w+ up)",
        rf"(?:{_YOURS}|this|that){_IS_WRONG}|(?:this|that) (?:makes no|doesn't make|does not make) (?:any )?sense",
        r"what the (?:fuck|hell) (?:did|are) (?:i|you)\b",
    ],
}
# These count only where the turn begins. Later, "it" may be something that the user has brought up.
_LEADS: dict[Kind, list[str]] = {
    "undo": [r"i(?:'ve| have)? (?:undid|reverted) (?:the|your|that|it)\b"],
    "misunderstood": [r"i (?:meant (?!to\b)|said\b|asked for|was (?:asking|talking) about)"],
    "did_not_work": [
        rf"(?:now )?(?:{_THAT}(?: {_WORK})?|the (?:fix|change|patch)){_FAILS}",
        r"(?:didn't|did not|doesn't|does not|not) work(?:ing)?(?:[.!,:]|$)",
        r"(?:the |exact )?same (?:error|problem|failure|issue)s?(?:[.!,:]|$| again| as before)",
        r"nothing (?:has )?(?:changed|happened)",
    ],
    "wrong": [
        rf"(?:actually,? )?{_THAT}(?: {_WORK})?{_IS_WRONG}",
        r"(?:wrong(?: \w+)?|incorrect|not quite)(?:[.!,]|$)",
        rf"(?:this|that){_IS} (?:way |far |much )?too \w|i (?:really )?(?:don't|do not) like\b",
    ],
    "redirected": [
        r"(?:use|run|call) [^.!?,]{1,50} instead[.!]?$|(?:use|it should be|should be) [^!?,]{1,50}, not \w",
        r"(?:no+|nope)(?:[,.!]+ (?!thanks?|(?:that|this|it)(?:'s| is) (?:all|fine|ok|it|good)|all good|not\b|need"
        r"|worries)\w|[,.! ]+(?:don't|i mean|i want|(?:it|this|that|we|you) (?:should|need|must)))",
        r"(?:don't|do not) (?!worry|forget|know|think|mind|care|bother|understand)\w",
        r"(?:it's|it is|this is) not (?!a |that |too |so |need|necess|import|urgent|clear)[^?]*\. (?:it's|it is) ",
        r"not (?!now|yet|today|really|at|right now|for now|sure|bad|a |quite|need|necess|only|that i|much|too|so )\w",
    ],
}
_FILLER = (
    r"(?:(?:no|nope|but|and|please|ok|okay|hey|wait|hm+|ugh|so|well|sorry|unfortunately|thanks|i think|i believe"
    r"|(?:it )?(?:looks|seems)(?: like)?|i tried (?:that|it|this)|\[image #\d+\])[,.!]* ){0,3}"
)
# Taken whole, so that a rule sees the first word that matters, and "please make" is as much an order as "make".
_ALL_FILLER = f"(?>{_FILLER})"


def _pattern(start: str, rules: dict[Kind, list[str]]) -> re.Pattern[str]:
    groups = "|".join(f"(?P<{kind}>{'|'.join(each)})" for kind, each in rules.items())
    return re.compile(f"{start}(?:{groups})")


_CLAUSE, _LEAD = _pattern(_ALL_FILLER, _CLAUSES), _pattern(_FILLER, _LEADS)

# A report of a fault may be about an old one. It counts after a claim of success, unless it begins another subject.
_CLAIMS_SUCCESS = re.compile(
    r"\b(?:done|fixed|pushed|committed|deployed|implemented|created|added|updated|complete|pass(?:es|ed)?|is up)\b"
    r"|^all (?:clean|green|good)"
)
_REPORTS_FAULT = re.compile(
    rf"{_ALL_FILLER}(?!also|another|next|btw|there)(?=[^.?\n]*+(?:[.\n]|$)){_SUBJECT}"
    r"(?:(?<!the )fail(?:ed|ing)\b|(?:broken|buggy|bugged|crash(?:es|ed))\b|(?:getting|got) (?:\w+ ){0,2}error"
    r"|(?<=it )should not|(?<=i )(?:don't|can't) see|(?:(?<=it )|(?<=it's )|(?<=it is ))still (?!work|good|fine|ok)"
    r"|(?:doesn't|didn't|isn't|aren't|not) (?:seem to )?(?:work|show|open|load|render|appear|display))"
)
# An agent agrees with new ideas and pasted reviews too, so its agreement counts only after a short objection.
_AGREES = re.compile(r"(?:(?:ah|oh|yes|good catch)\W+){0,2}you(?:'re| are) (?:\w+ )?right\b(?! to (?:ask|question))")
_OBJECTS = re.compile(r"n't\b|\b(?:no|not|never|but|why|should|instead|wrong)\b")
_ADMITS = re.compile(r"\b(?:my (?:mistake|bad|apologies)|i (?:apologi[sz]e|misread|misunderstood|was wrong|forgot))\b")
# What a person says on stopping the agent is as often something that they forgot to add.
_TURNS_AWAY = re.compile(
    rf"{_FILLER}(?:no\b|stop\b|let's not|(?:i|we) (?:don't|do not) (?:want|need)|why (?:not|don't)|shouldn't"
    r"|[^.?!\n]*\binstead\b)"
)
_MOVES_ON = re.compile(
    r"(?:\w+[,.!]? ){0,2}(?:continue|go (?:on|ahead)|carry on|proceed|resume|retry|try again|sorry)\b|[/<{]|https?:"
    r"|(?:commit|push|merge|(?:create|open|make) an? (?:draft )?(?:pr|pull request)|yes|ok|also|and"
    r"|i(?:'ll| will|'ve| have)|never ?mind|hang on|hold on|wait)\b"
)

_BREAK = re.compile(r"[.!?;,\n]+ *| (?:- |but )")
_QUOTED = re.compile(r'```.*?(?:```|\Z)|`[^`\n]*`|"[^"]*(?:"|\Z)|^>[^\n]*', re.DOTALL | re.MULTILINE)
# What follows a colon, a blank line or an order to write is material, and what follows "if" has not happened.
_NOT_SAID = re.compile(
    r"(?<=:)\s.*|\n\s*\n.*|^(?:please |can you )?(?:(?:re)?write|translate|summari[sz]e|reply|respond|pretend)\b.*"
    r"|\b(?:if|whenever|unless|in case|whether)\b[^.!?\n]*",
    re.DOTALL,
)
_OWN_CHANGE = re.compile(
    r"\bmy (?:bad|mistake|fault|typo)\b|\bchanged my mind|\bon second thought|^(?:oops|sorry,? (?:i |wrong))"
)
_CONTRACTIONS = "didn't doesn't don't isn't wasn't haven't won't that's it's you're i'm"
_RESPELT = {word.replace("'", ""): word for word in _CONTRACTIONS.split()}
_STRAIGHT = str.maketrans("\u2019\u201c\u201d", '\'""')
_CONTENT = re.compile(
    r"(?:(?:yes|yep|ok|okay|great|nice|good|perfect|cool|thanks|thank you|lgtm|looks good|(?:that|it) work(?:s|ed))"
    r"[,.! ]*)+"
)
_COURTESY = re.compile(r"(?:anything|something|what) (?:else|more)|what(?:'s| is)? next|(?:can|may) i (?:help|assist)")


def asks_question(reply: str) -> bool:
    """Say whether the agent's reply waits for an answer. "Anything else?" does not."""
    ending = reply[-200:]
    return "?" in ending and not _COURTESY.search(ending.lower())


def is_content(text: str) -> bool:
    """Say whether a turn is only thanks or approval."""
    return bool(_CONTENT.fullmatch(text[:_READ_CHARACTERS].lower().strip()))


def correction_kind(text: str, reply: str = "", next_reply: str = "", after: Occasion = "") -> Kind | None:
    """Classify a turn that follows the agent's work, given what the agent said before it and in answer to it.

    A choice given in answer to the agent's question corrects nothing. A short order given on declining a call
    redirects the agent, in any language, unless it only moves on.
    """
    is_short = len(text) <= _READ_CHARACTERS
    text, next_reply = _plain(text[:_READ_CHARACTERS]), next_reply[:_REPLY_CHARACTERS].lower().replace("\u2019", "'")
    is_stopped = after in ("declined", "interrupted")
    agrees, admits = _AGREES.match(next_reply), _ADMITS.search(next_reply)
    # Most turns correct nothing, and are spared the work of finding what in them is quoted.
    if not (is_stopped or agrees or admits or _first_mistake(text) or _REPORTS_FAULT.match(text)):
        return None
    if _OWN_CHANGE.search(text):
        return None
    said = _NOT_SAID.sub("", _QUOTED.sub("x", text)).strip()
    kind = _first_mistake(said)
    if kind == "redirected" and not is_stopped and (after == "question" or asks_question(reply)):
        kind = None
    if kind:
        return kind
    if _REPORTS_FAULT.match(said) and _CLAIMS_SUCCESS.search(reply[:_REPLY_CHARACTERS].lower()):
        return "did_not_work"
    if admits or (agrees and is_short and _OBJECTS.search(said)):
        return "wrong"
    if (is_stopped and _TURNS_AWAY.match(said)) or (after == "declined" and _is_short_order(text)):
        return "redirected"
    return None


def _plain(text: str) -> str:
    text = text.lower().strip()
    if not text.isascii():
        text = text.translate(_STRAIGHT)
    if _RESPELT.keys().isdisjoint(words := text.split(" ")):
        return text
    return " ".join(_RESPELT.get(word, word) for word in words)


def _is_short_order(text: str) -> bool:
    return 1 < len(text.split()) <= _ORDER_WORDS and not ("?" in text or _MOVES_ON.match(text) or is_content(text))


def _first_mistake(text: str) -> Kind | None:
    found = next(filter(None, map(_CLAUSE.match, _BREAK.split(text))), None) or _LEAD.match(text)
    return cast("Kind", found.lastgroup) if found else None
