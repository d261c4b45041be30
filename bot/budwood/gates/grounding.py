"""The commands, flags, paths and addresses in a text, and which of them its sources lack."""

import re
from collections.abc import Iterator

from markdown_it import MarkdownIt
from markdown_it.token import Token

from budwood.artifacts.skill import body_start
from budwood.gates.shell import BLANK, commands_in, names_made_by, without_placeholders

_PARSER = MarkdownIt("commonmark")
_SHELLS = ("sh", "bash", "shell", "console", "zsh", "shell-session", "terminal")
_EVERYDAY_PROGRAMS = """
    [ [[ awk base64 basename break case cat cd command continue cp curl cut date diff dirname echo exit export false
    find for grep head jq less local ls mkdir mv printf pwd read return sed set sleep sort source tail tee test touch
    tr true uniq wait wc which
"""
_EVERYDAY = frozenset(_EVERYDAY_PROGRAMS.split())
"""These join a job's own commands together, and no manual need name them or their flags."""
_EVERYDAY_GIT = ("add", "commit", "diff", "log", "status")

_ADDRESS = re.compile(r"https?://[^\s)\]>\"'`,;|\\]+")
_FILE = r"[\w.\0-]*[\w\0]\.(?:md|txt|json|ya?ml|toml|ini|conf|cfg|env|sh|py)\b"
_IN_PROSE = re.compile(
    r"(?<![\w-])--[A-Za-z][\w-]*"
    r"|(?<![\w/.~\0<])(?:(?:~|\.{1,2})/|/(?=[\w.-]+[/.]\w))[\w./\0-]+"
    rf"|(?<![\w/.~\0-])(?:[\w.\0-]+/)*{_FILE}"
)
_TOKEN = re.compile(r"[^\s=,|()\[\]{}<>\"'`]+")
_FLAG = re.compile(r"--?[A-Za-z][\w-]*")
_PATH = re.compile(r"[\w.~*\0-]*(?:/[\w.*:\0-]*)+")
_SETTING = re.compile(rf"[A-Za-z][A-Za-z0-9]*(?:_[A-Za-z0-9]+)+|{_FILE}")
_PROGRAM = re.compile(r"[a-z./~][\w./+-]*")
_COMMAND_LINE = re.compile(rf"(?:\$ )?(?:[A-Z_]+=\S* )*{_PROGRAM.pattern} +[^\s=:+*/!>(].*")
_SUBCOMMAND = re.compile(r"[a-z][\w-]*(?::[\w-]+)*")
_SLOT = r"(?i: \[(?:options|flags)\])? (?!(?i:\W*(?:(?:sub)?command|cmd|option|flag))|\[-)(?:[<\[]|[A-Z]{2}|my)"
"""What follows a subcommand in a usage line, if it takes a value and no further subcommand."""
_EXAMPLE = re.compile(
    r"(?:^|/)(?:my|your|example|sample|foo|bar)(?:app|project|[-_./]|$)|path/to\b|^/(?:tmp|dev)/", re.I
)
_EXAMPLE_HOST = re.compile(r"(?:.*\.)?example\.(?:com|org|net)|localhost|127\.0\.0\.1|0\.0\.0\.0")

_TRANSIENT = re.compile(
    r"\b(?:browser|tool|network|internet|terminal|shell|api|server|service|search|chrom\w+|playwright|docker)s?\b"
    r"[^.\n]{0,30}\b(?:(?:does|do|will|did)(?: not|n't) work|(?:is|are) (?:broken|down|un(?:available|usable))"
    r"|(?:is|are)(?: not|n't) (?:available|installed|working)|never works?|can(?:not|'t) be used|always fails?)\b",
    re.I,
)
_CONDITION = re.compile(r"\b(?:if|when|whenever|while|until|unless|without|whether|means?)\b", re.I)
_LIMIT_OR_SYMPTOM = re.compile(
    r"\**[:?]|\**\s*(?:→|->)|\s(?:on|in|for|with|to|by|as|before|after|during|inside|outside|across|over|from|into)\b"
    r"(?!\s+(?:this|our|my|me|us|now|here|the moment)\b)",
    re.I,
)
_NOT_A_CLAIM = re.compile(r"^[ \t]*(```|~~~).*?^[ \t]*\1|^[ \t]*(?:\||#+ )[^\n]*|\"[^\"\n]*\"|“[^”\n]*”", re.S | re.M)


def ungrounded(text: str, sources: str) -> list[str]:
    """List each program, subcommand, flag, path, address and setting that a Markdown text names and the sources lack.

    Example values are the writer's to choose. In code that is not shell, only the addresses are looked for.
    """
    blocks = _PARSER.parse(text[body_start(text) :])
    reader = _Reader(sources, blocks)
    return list(dict.fromkeys(name.replace(BLANK, "…") for block in blocks for name in reader.in_block(block)))


def transient_claims(text: str) -> list[str]:
    """List the sentences that take one machine's problem for a lasting fact.

    "If it is not installed" is advice, and "is not available on the free plan" is a limit. Code, quotations, headings
    and tables describe symptoms.
    """
    claims = []
    for part in re.split(r"(?<=[.!?])\s+|\n(?![ \t]*[a-z])", _NOT_A_CLAIM.sub("", text)):
        sentence = " ".join(part.split())
        found = _TRANSIENT.search(sentence)
        if found and not _CONDITION.search(sentence) and not _LIMIT_OR_SYMPTOM.match(sentence, found.end()):
            claims.append(sentence)
    return claims


class _Reader:
    """Each `in_` method gives what the sources lack of one part of a text."""

    def __init__(self, sources: str, blocks: list[Token]) -> None:
        self.sources = sources
        fences = [block for block in blocks if block.type == "fence"]
        made = [name for block in fences if _is_shell(block) for name in names_made_by(block.content)]
        samples = [block.content for block in fences if block.info.strip() and not _is_shell(block)]
        self.own = "\n".join([*made, *samples])
        """Where the text brings in names of its own, which its commands and prose may then use."""

    def in_block(self, block: Token) -> Iterator[str]:
        if block.type in ("fence", "code_block"):
            yield from self.in_addresses(block.content)
            if _is_shell(block):
                yield from self.in_script(block.content)
            elif not block.info.strip():
                yield from self.in_unlabelled(block.content)
        elif block.type == "html_block":
            yield from self.in_prose(block.content)
        prose = ""
        for span in block.children or ():
            if span.type == "code_inline":
                yield from self.in_prose(prose)
                yield from self.in_span(span.content.replace("\\|", "|"))
                prose = ""
            else:
                link = str(span.attrs.get("href") or span.attrs.get("src") or "")
                prose += span.content or f" {link.partition('#')[0]} "
        yield from self.in_prose(prose)

    def in_prose(self, text: str) -> Iterator[str]:
        yield from self.in_addresses(text)
        for name in _IN_PROSE.findall(_ADDRESS.sub("", without_placeholders(text))):
            yield from self.in_word(name.rstrip("."), is_named=True)

    def in_span(self, text: str) -> Iterator[str]:
        yield from self.in_addresses(text)
        if _COMMAND_LINE.fullmatch(text):
            yield from self.in_script(text)
        elif not text.startswith(("{", "[", '"')):
            for place, word in enumerate(_TOKEN.findall(_ADDRESS.sub("", without_placeholders(text)))):
                yield from self.in_word(word.rstrip(":"), is_named=place == 0)

    def in_unlabelled(self, text: str) -> Iterator[str]:
        """It may contain output, a template or a diagram. A line is a command only if it shows itself as one."""
        for line in re.sub(r"\\\n", " ", text).splitlines():
            if _COMMAND_LINE.fullmatch(line):
                is_known = re.search(rf"(?:`|^\$ ){re.escape(line.split()[0])} ", self.sources, re.M)
                if is_known or line.startswith("$ ") or re.search(r" --?[A-Za-z]", line):
                    yield from self.in_script(line)

    def in_script(self, script: str) -> Iterator[str]:
        for words in commands_in(script):
            while words and (words[0] in ("sudo", "export") or re.match(r"\w+=", words[0])):
                name = words.pop(0).partition("=")[0]
                if name == "sudo" and not _has_word(self.sources, name):
                    yield name
                yield from self.in_word(name, is_named=True)
            if words and _PROGRAM.fullmatch(words[0]) and not _is_everyday(words):
                yield from self.in_command(words)

    def in_command(self, words: list[str]) -> Iterator[str]:
        program = words[0].rpartition("/")[2]
        if "/" in words[0]:
            yield from self.in_word(words[0])
        elif not _has_word(self.sources, program) and not _has_word(self.own, program):
            yield program
        path = [program]
        for word in words[1:3]:
            if not _SUBCOMMAND.fullmatch(word) or self.is_value(path, word):
                break
            if not _has_word(self.sources, word):
                yield word
            elif _has_word(self.sources, path[-1]) and not _is_subcommand(path[-1], word, self.sources):
                yield f"{path[-1]} {word}"
            path.append(word)
        for word in _TOKEN.findall(_ADDRESS.sub("", " ".join(words[1:]))):
            yield from self.in_word(word)

    def is_value(self, path: list[str], word: str) -> bool:
        """Tell a name that the user chooses, as in `tool start web`, from a subcommand."""
        if _EXAMPLE.search(word):
            return True
        if len(path) == 1:
            return False
        slot = rf"{re.escape(' '.join(path))}{_SLOT}"
        elsewhere = rf"{re.escape(path[0])} [\w-]+ {re.escape(word)}(?![\w-])"
        return _has_word(self.own, word) or bool(re.search(f"{slot}|{elsewhere}", self.sources))

    def in_word(self, word: str, is_named: bool = False) -> Iterator[str]:
        """A bare file name or setting counts only where the text names it, and not as a command's argument."""
        if _FLAG.fullmatch(word):
            is_joined = word[1] != "-" and all(_has_word(self.sources, f"-{letter}") for letter in word[1:])
            if not is_joined and not _has_word(self.sources, word):
                yield word
        elif _EXAMPLE.search(word) or _has_word(self.own, word):
            return
        elif _PATH.fullmatch(word):
            if not self.has_path(word):
                yield word
        elif is_named and BLANK not in word and _SETTING.fullmatch(word) and not _has_word(self.sources, word):
            yield word

    def in_addresses(self, text: str) -> Iterator[str]:
        for found in _ADDRESS.findall(without_placeholders(text)):
            address = re.split(r"[?#]", found)[0].rstrip(".:!*")
            place, _, path = address.partition("://")[2].partition("/")
            host = place.rpartition("@")[2].partition(":")[0]
            if _EXAMPLE_HOST.fullmatch(host):
                continue
            if not _has_word(self.sources, host.rpartition(BLANK)[2]) or not self.has_path(path):
                yield address

    def has_path(self, path: str) -> bool:
        """A path may be put together from parts of the sources' paths, with values in place of their placeholders."""
        for part in path.split("/"):
            is_value = re.search(r"[\0*]|^:|\d\d|^[A-Z_]+$", part) or _EXAMPLE.search(part)
            if is_value or not any(map(str.isalpha, part)):
                continue
            spellings = [part] if "." in part else [f"/{part}", f"{part}/"]
            if not any(_has_word(self.sources, spelling) for spelling in spellings):
                return False
        return True


def _is_shell(block: Token) -> bool:
    return block.info.strip().partition(" ")[0].lower() in _SHELLS


def _is_everyday(words: list[str]) -> bool:
    return words[0] in _EVERYDAY or (words[0] == "git" and "".join(words[1:2]) in _EVERYDAY_GIT)


def _has_word(text: str, word: str) -> bool:
    if not word or word not in text:
        return not word
    start = r"(?<![\w-])" if word[0].isalnum() or word[0] == "-" else ""
    return bool(re.search(start + re.escape(word) + (r"(?![\w-])" if word[-1].isalnum() else ""), text))


def _is_subcommand(before: str, word: str, sources: str) -> bool:
    """A word of the prose is not one. It follows its program, or stands apart as in a help text or in code."""
    before, word = re.escape(before), re.escape(word)
    follows = rf"(?<![\w-]){before}(?:\s+-\S+(?: [^\s-]\S*)?){{0,4}}[\s\\]+{word}(?![\w-])"
    apart = rf"[`'\"{{|\[]{word}[`'\"}}|,\]]|,{word}[,}}]|^[ \t#|]*{word}(?:  |\t|:| \||$)|\bdef {word}\("
    return bool(re.search(f"{follows}|{apart}", sources, re.M))
