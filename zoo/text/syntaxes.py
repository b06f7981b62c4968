"""The syntaxes that we know. One that is missing here is still kept, by the rule in `finding`, as a word.

A row is needed only for what that rule cannot see: a code that has spaces or no letters, holds words, or has an order.
Every repetition that could be tried again and again has a bound, so that time is linear.
"""

from typing import NamedTuple

from zoo.text.segment import Escapes, Role


class Syntax(NamedTuple):
    """The example has each of its codes in ⟦⟧. A pattern's group `name` says which codes pair up.

    `is_harmless` says that ordinary text has such things too, so that a model may read and write them.
    """

    name: str
    example: str
    role: Role
    pattern: str
    escapes: Escapes = ()
    is_harmless: bool = False


_XML: Escapes = ((r"&(?!(?:amp|lt|gt|quot|apos);)", "&amp;"), ("<", "&lt;"), (">", "&gt;"))
_PER_CENT: Escapes = (("%", "%%"),)
# In ICU's messages an apostrophe would quote a code that follows it, and in Java's anything.
_BRACES: Escapes = ((r"\{", "("), (r"\}", ")"), (r"'(?=\p{Unassigned}|$)", "’"))
_ATTRIBUTES = r"""(?:[\s=](?:"[^"]{0,2000}"|='[^'<]{0,2000}'|[^<>]){0,500}+)?"""
_ELEMENT = r"(?P<name>[A-Za-z][\w:.-]{0,60}+|\d\d?)"
_NOT_TEXT = "code|kbd|pre|samp|script|style|tt|var"
_BLOCKS = "p|div|[uod]l|li|d[td]|t[rdh]|table|h[1-6]|blockquote|title|option"
_IN_ADDRESS = r"""[^\s<>"()\p{Han}\p{Hiragana}\p{Katakana}\u3000-\u303f\uff00-\uffef]"""
_ADDRESS = rf"""(?:{_IN_ADDRESS}|\({_IN_ADDRESS}{{0,200}}\))*(?<![.,;:!?'‘’“”«»\]*])"""
_HOST = r"(?<![\w@.-])(?:[A-Za-z0-9-]{1,63}+\.){1,5}"
_ACCENTS = "acute|grave|uml|circ|tilde|cedil|ring|slash|[eEz]lig"
_ROLE = r":[\w:-]{1,30}:"
_QUOTATION = r"''(*SKIP)(*FAIL) | '(?=[{}])(?:[^']|''){1,500}+'?"
_FIELD = r"(?:Y{2,4}|y{1,4}|M{1,4}|Do|D{1,4}|d{1,4}|E{1,4}|HH?|hh?|mm|ss?)\b"
_SIZE = r"(?:\d{1,9}|\*(?:\d\$)?)?(?:\.(?:\d{1,9}|\*(?:\d\$)?))?(?:hh?|ll?|[zjtL])?"
# A placeholder that is told from the others by its place alone.
UNNAMED = r"%%(*SKIP)(*FAIL) | %(?!\d+[$%]|\w{2,}%)[-+\ \#'\d.*]{0,20}[A-Za-z@] | \{(?:[:!][^{}]{0,50})?\}"

# The first that fits at the earliest place is taken.
# fmt: off
SYNTAXES = (
    Syntax("comment", "⟦<!-- a note -->⟧ ⟦<% end %>⟧ ⟦<?php a() ?>⟧", "mark",
           r"<!--.{0,2000}?--> | <%(?![=-]).{0,500}?%> | <\?(?!=).{0,500}?\?>"),
    Syntax("template's value", "⟦<%= name %>⟧ ⟦<?= $a ?>⟧ ⟦[[A page]]⟧", "word",
           r"<%.{0,500}?%> | <\?=.{0,500}?\?> | \[\[[^\[\]]{1,200}\]\]"),
    Syntax("element that is no text", '⟦<kbd>Page up</kbd>⟧ ⟦<b translate="no">Big Co</b>⟧ ⟦<0></0>⟧ ⟦<1/>⟧', "word",
           rf"""<(?P<name>{_NOT_TEXT}|\w{{1,60}}+(?=\s[^<>]{{0,500}}?translate=["']?no\b))\b[^<>]{{0,500}}+>
                .{{0,2000}}?</(?P=name)> | <\d\d?(?:\ ?/|></\d\d?)>""", _XML),
    Syntax("autolink", "⟦<https://a.org>⟧", "word", r"<\w{2,20}:(?=[^\s<>]{0,60}[/@][^>])[^\s<>]{1,2000}>"),
    Syntax("block's tag", "⟦<li>⟧One⟦</li>⟧", "boundary", rf"</?(?i:{_BLOCKS})(?=[\s>]){_ATTRIBUTES}>", _XML),
    Syntax("empty tag", "One⟦<br />⟧two⟦<br>⟧", "mark", rf"<{_ELEMENT}{_ATTRIBUTES}/?(?<=/)> | <(?i:br)>", _XML),
    Syntax("tag", '⟦<a title="a > b">⟧the ⟦<color=red>⟧door⟦</color>⟧⟦</a>⟧', "open", rf"<{_ELEMENT}{_ATTRIBUTES}>"),
    Syntax("tag", "door⟦</b>⟧", "close", rf"</{_ELEMENT}\s{{0,9}}>", _XML),
    Syntax("word with an entity", "⟦AT&amp;T⟧ ⟦caf&eacute;⟧", "word",
           rf"(?<!\w)(?:\w{{1,30}}+&amp;\w+ | \w{{0,30}}+(?:&[A-Za-z](?:{_ACCENTS});\w*+)+)", _XML, is_harmless=True),
    Syntax("entity", "Tea ⟦&amp;⟧ cake", "mark", r"&\#?\w{2,8};", _XML),
    Syntax("BBCode or shortcode", '⟦[b]⟧the ⟦[url to="a b"]⟧door⟦[/url]⟧⟦[/b]⟧', "open",
           rf"\[{_ELEMENT}(?:(?=[^\[\]]{{0,50}}=)[=\ ][^\[\]]{{1,500}}\] | \](?=.{{0,500}}?\[/(?P=name)\]))(?!\()"),
    Syntax("BBCode or shortcode", "door⟦[/b]⟧", "close", rf"\[/{_ELEMENT}\]"),
    Syntax("link", "⟦[⟧the door⟦](a_(b).md)⟧", "open", r"!?\[(?=(?:[^\[\]]|\[[^\[\]]{0,200}\]){0,500}+\][(\[])"),
    Syntax("link", "door⟦][1]⟧", "close", r"\]\((?:[^()]|\([^()]{0,200}\)){0,2000}+\) | \]\[[^\[\]]{0,200}\]"),
    Syntax("link's definition", "⟦[door]: a.md⟧", "boundary", r"^\s{0,3}\[[^\[\]]{1,200}\]:\s*+\S++$"),
    Syntax("note's mark", "The door⟦[1]⟧ is red.⟦[^a]⟧", "mark", r"\[(?:(?<=(?:\p{L}{3}|\.).)[1-9]\d?|\^\w{1,30})\]"),
    Syntax("emphasis", "⟦**⟧the ⟦_⟧red⟦_⟧ door⟦**⟧", "open",
           r"""(?P<name>\*\*\*?|~~)(?=[^\s*].{0,500}?(?P=name))
             | (?<![\w*])(?P<name>[*_])(?=[^\W_][^*_]{0,200}+(?<=\S)(?P=name)(?!\w))"""),
    Syntax("emphasis", "red⟦**⟧", "close",
           r"(?P<name>\*\*\*?|~~) | (?P<name>[*_])(?!\w)(?<=(?<!\w)[*_][^\W_][^*_]{0,200}(?<=\S).)"),
    Syntax("Sphinx's link", "⟦:ref:`⟧the door⟦ <door>`⟧ or ⟦`⟧this⟦ <a.html>`_⟧", "open",
           rf"(?<![\w`])(?P<role>{_ROLE})?`(?=\w[^`<]{{0,200}}\ <[^`<>]{{1,500}}>`(?(role)|_))"),
    Syntax("Sphinx's link", "door⟦ <a.html>`_⟧", "close", r"\ <[^`<>]{1,500}>`_{0,2}"),
    Syntax("Sphinx's block", "An example⟦::⟧", "boundary", r"(?<!:)::$"),
    Syntax("Sphinx's substitution", "⟦|our product|⟧", "word", r"(?<![\w|])\|\w[\w\ -]{0,50}(?<!\ )\|_{0,2}(?![\w|])"),
    Syntax("code", "⟦`ls -l`⟧ ⟦:func:`a b`⟧ ⟦``a b``⟧", "word",
           rf"(?<![\w`])(?:{_ROLE})?(?P<name>``?)[^`]{{1,200}}(?P=name)_{{0,2}}"),
    Syntax("address", "⟦https://a.org/b_(c)?d=1&e⟧, ⟦www.a.de⟧ or ⟦bit.ly/abc⟧.", "word",
           rf"(?:\b(?i:[a-z][a-z0-9+.-]{{1,20}}+://|mailto:|www\.) | {_HOST}[a-z]{{2,10}}(?=/)){_ADDRESS}"),
    Syntax("e-mail address", "⟦a.b+c@d.org⟧'s", "word", r"(?<![\w.+%-])[\w.+%-]{1,64}+@[\w-]{1,63}(?:\.[\w-]{1,63})+"),
    Syntax("path", r"⟦C:\temp\Notes⟧", "word", r"(?<![\w.-])[A-Z]:\\[\w.\\-]*\w"),
    Syntax("escape", r"One⟦\n⟧Two", "mark", r"\\[nrt](?!\p{Ll})"),
    Syntax("terminal's colour", "⟦\x1b[1;32m⟧Done", "mark", r"\x1b\[[\d;]{0,20}m"),
    Syntax("double braces", "⟦{{ user name }}⟧", "word", r"\$?\{\{\{?[^{}]{0,200}\}\}\}?", _BRACES[:2]),
    Syntax("Java's argument", "⟦{0}⟧", "word", r"\{\d\d?\}", (*_BRACES, ("'", "’"))),
    Syntax("quoted braces", "⟦'{name}'⟧ or ⟦'}'⟧", "word", r"(?<!\w)''?(?:\{[^{}']{0,200}\}|[{}]{1,9})''?"),
    Syntax("braces", "⟦{name}⟧ ⟦${a}⟧ ⟦%{a}⟧ ⟦{n, number}⟧", "word",
           r"[$%\#]?\{(?:[^{}<]|<(?![\w/])|\{[^{}]{0,50}\}){0,200}+\}", _BRACES),
    Syntax("name with per cent signs", "⟦%USER%⟧ ⟦%count%⟧ ⟦%1⟧ ⟦%#@files@⟧", "word",
           r"%[A-Z_]\w*+% | %[a-z]\w++%(?![%\w]) | (?<![\w%])%L?\d\b(?![$.][\w@])%? | %\#@\w++@"),
    Syntax("per cent sign", "⟦50%%⟧", "number", r"(?:\b\d{1,9}\ ?)?%%", _PER_CENT),
    Syntax("printf", "⟦%s⟧ ⟦%1$@⟧ ⟦%(user.name)d⟧ ⟦%02hhx⟧ ⟦%<a>s⟧", "word",
           rf"""(?:(?<!\d)|(?=%[sd]\b))%(?:\d\d?\$|[(<][\w.-]{{1,60}}[)>])?[-+\#0']?{_SIZE}[sSdifFgGxXoueEcpr@]
              | %<PRI\w{{1,9}}> | (?<!\d)%[-_]?[A-Za-z]\b""", _PER_CENT),
    Syntax("variable", "⟦$HOME⟧ ⟦$(HOME)⟧ ⟦$t(a key)⟧ ⟦$WHO$⟧ ⟦:count⟧", "word",
           r"\$t?\([^()]{1,200}\) | (?<!\w)\$[A-Za-z_]\w*\$? | (?<![^\s(]):[a-z_]\w{1,50}:?"),
    Syntax("name or hashtag", "⟦@tom⟧'s ⟦#café⟧", "word", r"(?<!\w)[@\#][\p{L}_]\w+(?:@[\w.-]*\w)?"),
    Syntax("option", "⟦--dry-run⟧ or ⟦-h⟧", "word", r"(?<![\w-])--[a-z][\w-]*(?:=[\w-]+)? | (?<!\S)-[a-z](?![\w'’-])"),
    Syntax("shortcut", "⟦Ctrl + Shift + S⟧", "word", r"\b(?:(?:Ctrl|Cmd|Alt|Shift|Meta|Option|Win)\ ?\+\ ?){1,4}\w+"),
    Syntax("date's pattern", "⟦MMMM D, YYYY⟧ or ⟦h:mm a⟧", "word",
           rf"""\b(?={_FIELD})(?=.{{0,12}}?(?:YY|yy|MM|DD|:mm|mm:))
                (?:{_FIELD}(?:[\ ,./:-]{{1,2}}{_FIELD}){{1,9}}(?:\ [aA]$)? | YYYY | yyyy | MMMM?)"""),
    Syntax("camel case", "⟦userName⟧", "word",
           r"(?<![^\s(\"“])[a-z]{2,30}+[A-Z][A-Za-z]*+(?![^\s\p{P}]|[_(]|\.\w)", is_harmless=True),
    Syntax("telephone number or range", "⟦+1 555-010-4477⟧ or ⟦5-10⟧", "number",
           r"""(?<![\w+.,:/$€£-])(?:\+\d{1,3}(?:[\ -]\(?\d{2,8}\)?){2,5} | \d{1,4}(?:-\d{1,4}){1,3})
               (?![\w%-]|[.,:/]\d)""", is_harmless=True),
)

# What only a program's messages have.
IN_MESSAGES = (
    Syntax("line's end", "One⟦ \n ⟧Two⟦\t⟧", "boundary", r"(?<!\ )\ *+[\p{Cc}\u2028\u2029]\s*+"),
    Syntax("bar between plural forms", "car ⟦|⟧ cars⟦|[2,*]⟧", "boundary",
           r"\|++(?:\ ?[\[\]]-?\w{1,9},\ ?[-+*\w]{1,9}[\[\]])?", ((r"\|", "/"),)),
    Syntax("numbered argument", "⟦$1⟧", "word", r"\$\d\b(?![.,]\d)"),
    Syntax("accelerator", "⟦&⟧File, E⟦&⟧xit or ⟦_⟧Open", "mark",
           r"(?:(?<![\w&])&(?=\p{L})|(?<=\p{L})&(?=\p{Ll}))(?!\w{1,30}=) | (?<!\S)_(?=\p{Lu}\p{Ll}*+\b)"),
)

# What only a message that declares it has.
_C = Syntax("printf", "⟦% d⟧ ⟦%Id⟧ ⟦%(n) 5d⟧ ⟦%+v⟧ ⟦%[1]q⟧ ⟦%m⟧", "word",
            rf"%(?:\d\d?[$:]|\([^()]{{0,60}}\)|\[\d\d?\])?[-+\ \#0',I]{{0,5}}{_SIZE}[A-Za-z@]", _PER_CENT)
_GCC = Syntax("GCC's directive", "⟦%qs⟧ ⟦%q+D⟧ ⟦%<a b%>⟧", "word", r"%(?:\d\$)?q[+\#lw.*]{0,3}\w | %<.{0,200}?%> | %'")
_BOOST = Syntax("Boost's directive", "⟦%1%⟧ ⟦%|1$+5|⟧", "word", r"%\d\d?% | %\|[^|]{0,20}\|")
_QT = Syntax("Qt's argument", "⟦%Ln⟧ ⟦%12⟧", "word", r"%L?(?:\d\d?|n)")
_LISP = Syntax("Lisp's directive", "⟦~a⟧ ⟦~5,2f⟧", "word", r"~(?:[\d,:@\#vV+-]|'.){0,20}.", (("~", "~~"),))
_DOUBLED = Syntax("doubled brace", "⟦{{⟧⟦}}⟧", "mark", r"\{\{ | \}\}", ((r"\{", "{{"), (r"\}", "}}")))
_SHELL = Syntax("sh's variable", "⟦$a⟧ ⟦${b}⟧", "word", r"\$(?:\w+|\{\w+\})", ((r"\$", "\N{FULLWIDTH DOLLAR SIGN}"),))
QUOTED = Syntax("Java's quotation", "don''t ⟦'{0} too'⟧", "word", _QUOTATION, (("'", "''"), *_BRACES[:2]))
ICU = Syntax("ICU's quotation", "No ⟦'}'⟧ here", "word", _QUOTATION, _BRACES)
COUNT = Syntax("ICU's count", "⟦#⟧ files", "number", r"'\#[^']{0,500}+'? | \#", (("#", "\N{FULLWIDTH NUMBER SIGN}"),))
# fmt: on

# By gettext's names. Where a file declares one of these, it comes before the table, and its escapes always hold.
_LIKE_C = "c objc python php perl javascript awk lua ruby go d tcl elisp librep java-printf sh-printf object-pascal"
DECLARED: dict[str, tuple[Syntax, ...]] = {
    **dict.fromkeys(_LIKE_C.split(), (_C,)),
    **dict.fromkeys(["gcc-internal", "gfc-internal"], (_GCC, _C)),
    **dict.fromkeys(["qt", "qt-plural", "kde", "kde-kuit", "ycp", "smalltalk"], (_QT,)),
    **dict.fromkeys(["lisp", "scheme"], (_LISP,)),
    **dict.fromkeys(["python-brace", "csharp", "c++", "rust"], (_DOUBLED,)),
    "boost": (_BOOST, _C),
    "sh": (_SHELL,),
    "perl-brace": tuple(syntax for syntax in SYNTAXES if syntax.name == "braces"),
    "java": (QUOTED,),
}
