"""The schema of a certificate's JSON header. docs/certificates.md describes the keys."""

from typing import Annotated, Literal

import msgspec

from satred.errors import InputError

type Count = Annotated[int, msgspec.Meta(ge=0)]


class RecordedOptions(msgspec.Struct, forbid_unknown_fields=True):
    """The keywords of `read`, in the order in which they are written.

    Only the types matter: the defaults make the keys optional, and are never passed to `read`.
    """

    decision: list[str] = msgspec.field(default_factory=list)
    ignore: list[str] = msgspec.field(default_factory=list)
    missing_marks: list[str] = msgspec.field(default_factory=list)
    prefer_lower: list[str] = msgspec.field(default_factory=list)
    nominal: list[str] = msgspec.field(default_factory=list)
    text: list[str] = msgspec.field(default_factory=list)
    numeric: list[str] = msgspec.field(default_factory=list)
    no_decision: bool = False
    no_id: bool = False
    no_header: bool = False
    scale: bool = False
    id: str = ""
    missing: str = ""
    case: str = ""
    format: str = ""
    delimiter: str = ""
    decimal: str = ""
    sheet: str = ""
    encoding: str = ""
    order: dict[str, list[str]] = msgspec.field(default_factory=dict)
    skip_lines: Count = 0

    def __post_init__(self) -> None:
        if not self.encoding.isprintable():
            raise ValueError(f"The encoding {self.encoding!r} is not printable")


class CostGroup(msgspec.Struct, forbid_unknown_fields=True):
    fee: str
    members: list[str]


class Header(msgspec.Struct, forbid_unknown_fields=True):
    claim: Literal["all", "minimum", "ties", "top"]
    criterion: str
    attributes: tuple[str, ...]
    fingerprint: str
    read: RecordedOptions = msgspec.field(default_factory=RecordedOptions)
    resolved: RecordedOptions = msgspec.field(default_factory=RecordedOptions)
    cuts: dict[str, list[str]] = msgspec.field(default_factory=dict)
    radius: dict[str, str] = msgspec.field(default_factory=dict)
    require: tuple[str, ...] = ()
    forbid: tuple[str, ...] = ()
    max_size: Count | msgspec.UnsetType = msgspec.UNSET
    costs: dict[str, str] | msgspec.UnsetType = msgspec.UNSET
    groups: dict[str, CostGroup] = msgspec.field(default_factory=dict)


def validate_header(document: object, location: str) -> Header:
    """Convert the decoded JSON `document`. Raise InputError for a missing, unknown or mistyped key."""
    try:
        return msgspec.convert(document, Header)
    except (msgspec.ValidationError, UnicodeError) as error:
        # In satred's messages, backticks are reserved for parameter names.
        cause = repr(str(error))[1:-1].replace("`", "'")
        raise InputError(f"{location}: the claim is malformed: {cause:.200}") from None
