"""The arguments of each compact tool. A model reads these descriptions on every turn, so they are short.

Strict modes make a model fill in every field, so each optional one has a value that means "not given".
"""

from typing import Annotated

from msgspec import Meta

from ....schema import fields, limits

MAX_RECALLED = 100

_Ref = Annotated[str, Meta(max_length=limits.LABEL_CHARS)]
_Refs = Annotated[
    list[Annotated[str, Meta(max_length=limits.TEXT_CHARS)]], Meta(max_length=limits.IDS_PER_FIELD)
]
_Tokens = Annotated[int, Meta(ge=0, le=limits.CONTEXT_TOKENS)]
_Date = Annotated[str, Meta(max_length=64)]
_AsOf = Annotated[_Date, Meta(description="Only what was known before this date or time. Default: now.")]
_Reason = Annotated[str, Meta(pattern=fields.NOT_BLANK, max_length=limits.REASON_CHARS)]


class RecallArguments(fields.Request, kw_only=True):
    query: Annotated[
        str, Meta(max_length=limits.QUERY_CHARS, description="Empty lists the newest that pass a filter.")
    ]
    limit: Annotated[int, Meta(ge=0, le=MAX_RECALLED, description="Default: 5.")] = 0
    max_tokens: Annotated[_Tokens, Meta(description="For the whole answer. Default: 150 a memory.")] = 0
    about: Annotated[fields.Labels, Meta(description="Companies or tickers to keep to.")] | None = None
    kind: Annotated[list[fields.Kind], Meta(description="Only these kinds.")] | None = None
    known_after: Annotated[_Date, Meta(description="Only from this date on, as 2024-03-01.")] | None = None
    as_of: _AsOf | None = None
    include_outdated: Annotated[bool, Meta(description="Also superseded and expired memories.")] = False


class ReadArguments(fields.Request, kw_only=True):
    ref: _Ref | None = None
    page: Annotated[
        int, Meta(ge=0, le=10**6, description="With ref: this page of its document or long text. Else 0.")
    ] = 0
    company: Annotated[fields.Label, Meta(description="Instead of ref: a name or ticker.")] | None = None
    max_tokens: Annotated[_Tokens, Meta(description="For the whole answer. A dossier takes 1000.")] = 0
    as_of: _AsOf | None = None


class RememberArguments(fields.Request, kw_only=True):
    text: Annotated[
        str, Meta(pattern=fields.NOT_BLANK, description="Words that stand alone: name who, what and when.")
    ]
    kind: Annotated[fields.Kind, Meta(description="Default: note. Only a decision has outcomes.")] | None = (
        None
    )
    derived_from: Annotated[_Refs, Meta(description="Refs of the memories that it rests on.")] | None = None
    symbols: Annotated[fields.Labels, Meta(description="The tickers that it is about.")] | None = None
    fact_key: (
        Annotated[
            fields.Label, Meta(description="For a value that changes, as AAPL/target. The latest wins.")
        ]
        | None
    ) = None
    visibility: Annotated[fields.Visibility, Meta(description="Who reads it. Default: private.")] | None = (
        None
    )
    source: Annotated[fields.Source, Meta(description="A URL, filing or feed.")] | None = None
    title: Annotated[fields.Label, Meta(description="Only for a long document.")] | None = None


class CorrectArguments(fields.Request, kw_only=True):
    ref: _Ref
    text: Annotated[fields.Text, Meta(description="The whole text, as it should be.")]
    reason: _Reason


class RetractArguments(fields.Request, kw_only=True):
    ref: _Ref
    reason: _Reason
    outdated: Annotated[bool, Meta(description="True if it was right, and just no longer holds.")] = False
    whole_document: Annotated[bool, Meta(description="For a passage: all of its document.")] = False


class DisputeArguments(fields.Request, kw_only=True):
    ref: _Ref
    reason: _Reason


class OutcomeArguments(fields.Request, kw_only=True):
    ref: _Ref
    value: Annotated[float, Meta(description="The decision's return: 0.05 gained 5%, -0.05 lost 5%.")]
    horizon: Annotated[fields.Label, Meta(description="Such as 5d.")] | None = None
    lesson: Annotated[fields.Summary, Meta(description="What to do next time.")] | None = None
    known_at: Annotated[_Date, Meta(description="When the result is known, if later than now.")] | None = None
