"""Whether a user's turn says that the agent got something wrong, and in what way.

The rules read English, and favour precision: a false correction blames a skill that did its job. A mistake counts only
if the words tie it to the agent, by "you", by "still" or "again", or by a "that" with nothing else to refer to.
"""

import re
from typing import Literal, cast

Kind = Literal["undo", "misunderstood", "overreach", "omission", "did_not_work", "wrong", "redirected"]

_READ_CHARACTERS = 300
_THAT = r"(?:that|this|it|these|those)"
_IS = r"(?:'s|'re| is| was| are| were| looks| seems)"
_HAVE = r"you(?:'ve| have)? (?:(?:just|also|still|again|completely|accidentally) )?"
_WORK = r"(?:code|fix|changes?|patch|script|solution|answer|response|command|example|suggestion|edits?|output|version)"
_YOURS = (
    rf"(?:your (?:\w+ )?{_WORK}|the (?:\w+ ){{1,2}}(?:that )?you(?:'ve| have| just)? "
    r"(?:gave|wrote|made|added|provided|suggested|sent|generated|created)(?: me)?)"
)
_DOES_NOT = r"(?:didn't|did not|doesn't|does not|don't|do not|won't)"
_FAILS = (
    rf"(?: (?:also |still |just )?{_DOES_NOT} (?:seem to )?(?:work|fix|help|solve|compile|build|run|do anything)\b"
    rf"|(?:{_IS} (?:also )?not| isn't| aren't) (?:working|showing|loading|displaying|updating|rendering|running)"
    r"| (?:gives|gave|throws|threw|causes|caused|raises|produces) (?:me )?(?:\w+ ){0,2}(?:error|exception)"
    rf"| (?:broke|made it worse)\b|{_IS} broken)"
)
_RIGHT = r"(?:quite |entirely )?(?:right\b(?! now)|correct|true|accurate|the (?:right|correct))"
_IS_WRONG = (
    rf"(?:{_IS} (?:(?:all|also|still|just|completely|totally) )?(?:wrong|incorrect|inaccurate|backwards|the wrong"
    rf"|not {_RIGHT})| (?:isn't|aren't|wasn't|can't be|doesn't (?:look|seem)|does not (?:look|seem)) {_RIGHT})"
)
# A few words that say what is meant. They begin neither a question nor an order, where a fault may be only supposed.
_SUBJECT = (
    r"(?!(?:do|does|did|is|are|can|could|should|would|will|what|how|when|make|check|ensure|verify|keep|so that)\b)"
    r"(?:\S+ ){0,7}"
)
_PART = r"(?:(?:the|this|that|these|those) (?:[\w-]+ ){0,3}|it )"
_IS_AMISS = (
    r"(?:not(?! sure)|no|isn't|aren't|doesn't|can't|cannot|won't|broken|wrong|missing|empty|blank|stuck|too|the same"
    r"|(?:fail|crash|hang|error|throw|happen|appear|show|see|get|say)(?:s|es|ing|ting|ed)?|"
    r"(?:\w+ )?the (?:old|wrong))\b"
)

# These count at the start of any clause.
_CLAUSES: dict[Kind, list[str]] = {
    "undo": [
        rf"(?:undo|revert|roll back)(?: {_THAT}| please)?$",
        rf"(?:undo|revert|roll back) (?:your |what you|(?:all )?(?:the last|that|those|these) {_WORK})",
        rf"(?:put|change) (?:{_THAT}|them) back",
    ],
    "misunderstood": [
        rf"(?:{_THAT}(?:{_IS} (?:still )?not| isn't| wasn't)|not) (?:exactly |quite |really )?"
        r"what i(?:'m| am| was)? (?:ask|mean|want|said|need|expect|had in mind|looking)",
        rf"{_HAVE}(?:misunderstood|misread|misinterpreted)",
        r"i (?:thought|assumed|expected) (?:you|we|this|that|it)\b|(?:as|like) i (?:already )?(?:said|told you)",
        r"(?:didn't|did not) (?:i|we) (?:say|tell|ask|agree)|i (?:didn't|did not|never) (?:say|mean)\b",
        r"you(?:'re| are) (?:misunderstanding|not (?:listening|following|understanding|answering))",
        r"i (?:already |just |specifically |explicitly )?(?:told|asked) you (?:to|not|for)\b",
    ],
    "overreach": [
        r"i (?:didn't|did not|never) (?:ask (?:you|for)|tell you to|want you to|say to)\b",
        r"you (?:weren't|were not) supposed|who (?:told|asked) you",
        r"why (?:the \w+ )?(?:did|would|do|are|have|didn't|don't|aren't|haven't) (?:you|u) "
        r"(?!think|say|recommend|suggest)",
        r"you (?:should(?:n't| not)? have|shouldn't|should not|can't just|cannot just)\b|what are you doing|wtf\b",
        rf"{_HAVE}(?:removed|deleted|destroyed|broke|overwrote|wiped|messed up|ruined)",
        r"you keep \w+ing|stop (?:doing that|guessing|apologi|repeating)",
    ],
    "omission": [
        rf"{_HAVE}(?:forgot|missed|skipped|ignored|left out|omitted)",
        r"you (?:still |also )?(?:didn't|did not|haven't|have not) (?!need|have to|know|hear|do anything wrong)\w",
        r"you (?:were supposed to|only (?:did|gave|wrote|(?!need)\w+ed)\b)|you(?:'re| are) (?:still )?missing",
    ],
    "did_not_work": [
        rf"(?:(?:{_THAT}|the \w+(?: \w+)?){_IS}? )?still (?:broken|fail|wrong|incorrect|crash|missing|the same|nothing"
        rf"|no (?:luck|change|output)|(?:is not|isn't|not) (?!think|go)\w+ing\b"
        rf"|{_DOES_NOT} (?!understand|know|get it)\w|(?:giv|throw|show)(?:s|es|ing) (?:me )?(?:\w+ ){{0,2}}error)",
        r"(?:i(?:'m| am)? )?(?:still )?(?:get|getting|got|see|seeing|have|having) the (?:exact )?same "
        r"(?:error|problem|issue)",
        r"(?:i(?:'m| am)? )?still (?:get|getting|got|see|seeing|have|having) (?:\w+ ){0,2}(?:error|problem|issue)",
        r"(?:the )?(?:error|issue|problem|bug) (?:(?:still )?persists|is still)",
        rf"{_YOURS}{_FAILS}",
        rf"{_SUBJECT}still {_IS_AMISS}",
        rf"{_SUBJECT}(?:fail(?:s|ed|ing)|broke|broken|crash(?:es|ed)) (?:again|(?:for|with) the (?:\w+ )?same)",
        rf"{_SUBJECT}(?:has|have) broken|{_SUBJECT}(?:is|are) (?:now broken|broken now)",
        rf"(?:{_THAT}|the fix) (?:didn't|did not) (?:work|fix|help|solve|change)",
    ],
    "wrong": [
        r"you(?:'re| are| were) (?:wrong|incorrect|mistaken|hallucinating|making (?:\w+ ){1,2}up)",
        rf"{_HAVE}(?:(?:made|got|used|gave me|picked|edited|changed) (?:the wrong|it wrong|a mistake)|made \w+ up)",
        rf"{_YOURS}{_IS_WRONG}",
        rf"(?:this|that){_IS_WRONG}|(?:this|that) (?:makes no|doesn't make|does not make) (?:any )?sense",
        rf"{_PART}(?:should not|shouldn't) (?:be|exist|have)\b",
        r"i (?:really )?(?:don't|do not) like\b|you (?:also |just )?(?:said|claimed|told me)\b",
    ],
}
# These count only where the turn begins. Later, "it" may be something that the user has brought up.
_LEADS: dict[Kind, list[str]] = {
    "misunderstood": [r"i (?:meant (?!to\b)|said\b|asked for|was (?:asking|talking) about)"],
    "overreach": [r"(?:don't|do not|never) do that\b"],
    "did_not_work": [
        rf"(?:now )?(?:{_THAT}(?: {_WORK})?|the (?:fix|change|patch)){_FAILS}",
        r"(?:didn't|did not|doesn't|does not|not) work(?:ing)?(?:[.!,:]|$)",
        r"(?:the |exact )?same (?:error|problem|failure|issue)s?(?:[.!,:]|$| again| as before)",
        rf"{_PART}(?:{_DOES_NOT} (?:seem to )?work|(?:is not|isn't|are not|aren't|not) working)",
        r"(?:i )?(?:don't|do not|can't|cannot) see (?:any|the|it)\b",
        r"nothing (?:has )?(?:changed|happened)|no (?:luck|change|difference)(?:[.!,]|$)",
        r"(?:now )?(?:i(?:'m| am)? )?(?:now )?(?:getting|got|seeing|(?<=i )get|(?<=now )get|(?<=i )see) "
        r"(?:\w+ ){0,3}(?:error|exception)",
    ],
    "wrong": [
        rf"(?:actually,? )?{_THAT}(?: {_WORK})?{_IS_WRONG}",
        rf"{_PART}(?:(?:is|are|looks?) (?:wrong|incorrect|ugly|bad|weird|off\b))",
        r"(?:wrong(?: \w+)?|incorrect|not quite|not that one|not like that)(?:[.!,]|$)",
        rf"(?:{_THAT}{_IS} )?(?:still |way |far |much )?too (?:long|verbose|wordy|formal|vague|short)(?:[.!,]|$)",
    ],
    "redirected": [
        r"(?:use|run|call) [^.!?,]{1,50} instead[.!]?$",
        r"(?:use|it should be|should be) [^!?,]{1,50}, not \w",
        r"(?:no|nope)[,.! ]+(?:not (?!now|yet|today|really|at|right now|for now)|the other|i mean|i want"
        r"|(?:it|this|that|we|you) (?:should|need|must)|that's not|use\b)",
        r"(?:no+|nope)[,.!] (?!thank|that's (?:all|fine|ok|it|good)|it's (?:fine|ok|good)"
        r"|all good|not\b|need|worries)\w",
        r"(?:don't|do not) (?!worry|forget|know|think|mind|care|bother)\w|let's not\b",
        r"(?:i|we) (?:don't|do not) (?:want|need to)\b|shouldn't (?:it|this|that|we|you|the)\b",
    ],
}
_FILLER = (
    r"(?:(?:no|nope|but|and|please|ok|okay|wait|hmm+|ugh|so|well|sorry|unfortunately|thanks|i think|i believe"
    r"|(?:it )?(?:looks|seems)(?: like)?|i tried (?:that|it|this))[,.!]* ){0,3}"
)


def _pattern(rules: dict[Kind, list[str]]) -> re.Pattern[str]:
    groups = "|".join(f"(?P<{kind}>{'|'.join(each)})" for kind, each in rules.items())
    return re.compile(f"{_FILLER}(?:{groups})")


_CLAUSE, _LEAD = _pattern(_CLAUSES), _pattern(_LEADS)
_BREAK = re.compile(r"[.!?;,\n]+ *| (?:- |but )")
_QUOTED = re.compile(r'```.*?(?:```|\Z)|`[^`\n]*`|"[^"]*(?:"|\Z)|^>[^\n]*', re.DOTALL | re.MULTILINE)
# What follows a colon, a blank line or an order to write is material, and what follows "if" has not happened.
_NOT_SAID = re.compile(
    r"(?<=:)\s.*|\n\s*\n.*|^(?:please |can you )?(?:(?:re)?write|translate|summari[sz]e|reply|respond|pretend)\b.*"
    r"|\b(?:if|whenever|unless|in case|whether)\b[^.!?\n]*",
    re.DOTALL,
)
_OWN_CHANGE = re.compile(
    r"\bmy (?:bad|mistake|fault|typo)\b|\bchanged my mind|\bon second thought|^(?:oops|sorry,? i (?:meant|said))"
)
_CONTRACTIONS = "didn't doesn't don't isn't wasn't haven't won't that's it's you're i'm"
_RESPELT = {word.replace("'", ""): word for word in _CONTRACTIONS.split()}
_STRAIGHT = str.maketrans("\u2019\u201c\u201d", '\'""')
_CONTENT = re.compile(
    r"(?:(?:yes|yep|ok|okay|great|nice|good|perfect|cool|thanks|thank you|lgtm|looks good|(?:that|it) work(?:s|ed))"
    r"[,.! ]*)+"
)
_GOES_ON = re.compile(
    r"(?:\w+[,.!]? ){0,2}(?:continue|go (?:on|ahead)|carry on|proceed|resume|retry|try again|sorry)\b|/"
)
_PUSHES_BACK = re.compile(
    r"n't\b|\b(?:no|not|why|just|instead|rather|really|should|better|other way|(?:can|could) (?:we|you|the|this))\b"
)
_NEXT_STEP = re.compile(
    r"(?:commit|push|merge|(?:create|open|make) an? (?:draft )?(?:pr|pull request)"
    r"|i(?:'ll| will|'ve| have)|never ?mind|hang on|hold on)\b|[<{]"
)
_COURTESY = re.compile(r"(?:anything|something|what) (?:else|more)|what(?:'s| is)? next|(?:can|may) i (?:help|assist)")


def asks_question(reply: str) -> bool:
    """Say whether the agent's reply waits for an answer. "Anything else?" does not."""
    ending = reply[-200:]
    return "?" in ending and not _COURTESY.search(ending.lower())


def is_content(text: str) -> bool:
    """Say whether a turn is only thanks or approval."""
    return bool(_CONTENT.fullmatch(text[:_READ_CHARACTERS].lower().strip()))


def correction_kind(text: str, answers_question: bool = False, stops_a_call: bool = False) -> Kind | None:
    """Classify a turn that follows the agent's work. A choice given in answer to its question corrects nothing.

    What a person says on declining a call redirects the agent, in any language, unless it only asks or moves on.
    """
    text = text[:_READ_CHARACTERS].lower().strip()
    if not text.isascii():
        text = text.translate(_STRAIGHT)
    if not _RESPELT.keys().isdisjoint(words := text.split(" ")):
        text = " ".join(_RESPELT.get(word, word) for word in words)
    # Most turns correct nothing, and are spared the work of finding what in them is quoted.
    if not (stops_a_call or _first_mistake(text)) or _OWN_CHANGE.search(text):
        return None
    kind = _first_mistake(_NOT_SAID.sub("", _QUOTED.sub("x", text)).strip())
    if stops_a_call and (kind or _sends_another_way(text)):
        return kind or "redirected"
    return None if kind == "redirected" and answers_question else kind


def _sends_another_way(text: str) -> bool:
    is_curious = "?" in text and not _PUSHES_BACK.search(text)
    return not (is_curious or _NEXT_STEP.match(text) or _GOES_ON.match(text) or is_content(text))


def _first_mistake(text: str) -> Kind | None:
    found = next(filter(None, map(_CLAUSE.match, _BREAK.split(text))), None) or _LEAD.match(text)
    return cast("Kind", found.lastgroup) if found else None
