"""XML documents, parsed without a document type, and so without entities or external references."""

from typing import NoReturn
lazy from xml.etree import ElementTree

from satred.data import limits
from satred.data.io.text import Text
from satred.errors import InputError


def parse_xml(text: Text) -> ElementTree.Element:
    """Return the root element."""

    class Builder(ElementTree.TreeBuilder):
        def doctype(self, name: str, public_id: str | None, system_id: str | None) -> NoReturn:
            raise InputError(f"{text.source}: XML with a <!DOCTYPE> declaration is not accepted; delete it")

    limits.XML_LENGTH.check(sum(map(len, text.blocks)), text.source)
    parser = ElementTree.XMLParser(target=Builder())
    try:
        parser.feed("".join(text.take_blocks()).lstrip())
        root: ElementTree.Element = parser.close()
    except ElementTree.ParseError as error:
        raise InputError(f"{text.source}: the XML is malformed or truncated ({error})") from None
    return root
