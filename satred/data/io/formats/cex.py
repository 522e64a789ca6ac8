"""ConExp's XML format for formal contexts."""

lazy from xml.etree.ElementTree import Element

import numpy as np

from satred.data import limits
from satred.data.io.formats.cxt import build_context
from satred.data.io.formats.xml import parse_xml
from satred.data.io.raw_table import RawTable
from satred.data.io.text import Text
from satred.data.options import ReadOptions
from satred.errors import InputError
from satred.formatting.messages import format_list, format_value


def read_cex(text: Text, options: ReadOptions) -> RawTable:
    context = _select_context(parse_xml(text), options.sheet, text.source)
    attributes, objects = context.findall("Attributes/Attribute"), context.findall("Objects/Object")
    limits.check_shape(len(objects), len(attributes), text.source)
    indices = {attribute.get("Identifier"): index for index, attribute in enumerate(attributes)}
    if None in indices or len(indices) < len(attributes):
        raise InputError(f"{text.source}: each <Attribute> needs a unique Identifier")
    object_names = [_get_name(element, text.source) for element in objects]
    incidence = np.zeros((len(objects), len(attributes)), np.bool_)
    for row, name, element in zip(incidence, object_names, objects, strict=True):
        for reference in element.iterfind("Intent/*"):
            identifier = reference.get("AttributeIdentifier")
            if identifier not in indices:
                raise InputError(
                    f"{text.source}: the object {format_value(name)} has the undeclared "
                    f"AttributeIdentifier {format_value(identifier)}"
                )
            row[indices[identifier]] = True
    attribute_names = [_get_name(element, text.source) for element in attributes]
    return build_context(text.source, object_names, attribute_names, incidence)


def _select_context(root: Element, identifier: str | None, source: str) -> Element:
    contexts = root.findall("Contexts/Context")
    if not contexts:
        raise InputError(f"{source}: a ConExp file needs a <Context> in <ConceptualSystem><Contexts>")
    matches = [context for context in contexts if identifier in (None, context.get("Identifier"))]
    if len(matches) != 1:
        identifiers = format_list(context.get("Identifier") for context in contexts)
        raise InputError(f"{source}: `sheet` must select one context by its Identifier, out of {identifiers}")
    if (context_type := matches[0].get("Type", "Binary")) != "Binary":
        raise InputError(f"{source}: the context's Type is {format_value(context_type)}, not 'Binary'")
    return matches[0]


def _get_name(element: Element, source: str) -> str:
    name = element.findtext("Name")
    if name is None:
        raise InputError(f"{source}: an <{element.tag}> has no <Name>")
    limits.CELL_LENGTH.check(len(name), source)
    return name.strip()
