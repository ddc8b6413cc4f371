"""Parses an expression. The grammar has no way to name a table, a file or a second statement."""

from functools import cache

from lark import Lark, Token, Tree, UnexpectedInput, UnexpectedToken

from dropload.expressions.terms import Misfit

# A keyword counts only where it can stand, so a column may be called `end` or `date`.
_GRAMMAR = r"""
?any: all (_OR all)*
?all: negated (_AND negated)*
?negated: NOT negated -> prefix
    | test
?test: joined
    | joined COMPARISON joined -> infix
    | joined IS [NOT] constant -> is_
    | joined IS [NOT] _DISTINCT _FROM joined -> is_distinct
    | joined [NOT] IN "(" any ("," any)* ")" -> in_
    | joined [NOT] BETWEEN joined _AND joined -> between
    | joined [NOT] LIKE joined -> like
?joined: joined JOIN sum -> infix
    | sum
?sum: sum SIGN product -> infix
    | product
?product: product (STAR | DIVISION) signed -> infix
    | signed
?signed: SIGN signed -> prefix
    | atom
?atom: "(" any ")"
    | constant
    | NUMBER -> number
    | TEXT -> text
    | NAME TEXT -> typed_text
    | INTERVAL (NUMBER | TEXT) [NAME] -> interval
    | (NAME | QUOTED_NAME) -> column
    | NAME "(" [DISTINCT] arguments ")" [_FILTER "(" _WHERE any ")"] -> call
    | CAST "(" any _AS NAME ")" -> cast
    | atom "::" NAME -> short_cast
    | EXTRACT "(" NAME _FROM any ")" -> extract
    | CASE [any] (_WHEN any _THEN any)+ [_ELSE any] _END -> case
arguments: STAR | (any ("," any)*)?
constant: CONSTANT

COMPARISON: "<=" | ">=" | "<>" | "!=" | "==" | "=" | "<" | ">"
JOIN: "||"
SIGN: "+" | "-"
STAR: "*"
DIVISION: "//" | "/" | "%"
NUMBER: /([0-9]+[.]?[0-9]*|[.][0-9]+)([eE][-+]?[0-9]{1,3})?(?!\w)/
TEXT.2: /[rR]?'([^'\0]|'')*'/
NAME: /[^\W\d]\w*/
QUOTED_NAME: /"[^"]+"|`[^`]+`/
CONSTANT.2: /(true|false|null)\b/i
LIKE.2: /i?like\b/i
CAST.2: /(try_|safe_)?cast(?=\s*[(])/i
EXTRACT.2: /extract(?=\s*[(])/i
INTERVAL.2: /interval(?=\s+['0-9])/i
COMMENT.2: /--[^\n]*/
%ignore COMMENT
%ignore /\s+/
"""
_KEYWORDS = (
    "NOT IS IN BETWEEN CASE DISTINCT _OR _AND _DISTINCT _FROM _FILTER _WHERE _AS _WHEN _THEN _ELSE _END"
)


@cache
def _parser() -> Lark:
    keywords = "".join(f"{word}.2: /{word.lstrip('_')}\\b/i\n" for word in _KEYWORDS.split())
    return Lark(_GRAMMAR + keywords, start="any", parser="lalr", propagate_positions=True)


def parse(text: str) -> Tree[Token]:
    """Return an expression's tree, or raise Misfit at the first thing that can't stand where it does."""
    try:
        return _parser().parse(text)
    except UnexpectedInput as error:
        if isinstance(error, UnexpectedToken) and error.token.type == "$END":
            raise Misfit("it ends too early", len(text.rstrip())) from None
        at = error.pos_in_stream or 0
        if text[at] == "'" and "'" not in text[at + 1 :]:
            raise Misfit("this quote is never closed", at) from None
        raise Misfit(f"{text[at:].split()[0][:30]!r} can't stand here", at) from None
