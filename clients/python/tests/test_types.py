"""The package's types against the server's OpenAPI document, in both directions."""

import collections.abc
import types as builtin_types
from typing import Any, Literal, Union, get_args, get_origin

import httpx
import pytest
from typing_extensions import TypedDict, get_type_hints, is_typeddict

from countersign import types

REPLIES = {
    "Outcome": types.Outcome,
    "Call": types.Call,
    "Approval": types.Approval,
    "Turn": types.Opened,
    "Handled": types.Handled,
    "Prepared": types.Prepared,
    "Step": types.Step,
    "RunSummary": types.RunSummary,
}
# What the document leaves open, or describes only in part, in the fields that the package types as `Any`.
OPEN = ({"type": "object", "fields": {}}, {"type": "object", "fields": {"type": (True, "string")}})


@pytest.fixture(scope="module")
def document(server):
    return httpx.get(f"{server.url}/api/openapi.json").json()


def union(shapes):
    distinct = sorted({repr(shape): shape for shape in shapes}.values(), key=repr)
    return distinct[0] if len(distinct) == 1 else distinct


def shape_of_type(hint):
    origin, members = get_origin(hint), get_args(hint)
    if is_typeddict(hint):
        hints = sorted(get_type_hints(hint).items())
        fields = {name: (name in hint.__required_keys__, shape_of_type(field)) for name, field in hints}
        return {"type": "object", "fields": fields}
    if origin in (Union, builtin_types.UnionType):
        return union(map(shape_of_type, members))
    if origin is Literal:
        return {"enum": sorted(members)}
    if origin in (list, collections.abc.Sequence):
        return {"list": shape_of_type(members[0])}
    if origin is dict:
        return {"map": shape_of_type(members[1])}
    # Bytes are sent as base64.
    return {Any: "any", str: "string", bytes: "string", int: "number", float: "number", bool: "boolean"}[hint]


def shape_of_schema(schema, document):
    def shape(inner):
        return shape_of_schema(inner, document)

    if "$ref" in schema:
        return shape(document["components"]["schemas"][schema["$ref"].split("/")[-1]])
    if members := schema.get("oneOf") or schema.get("anyOf"):
        return union(map(shape, members))
    if "const" in schema or "enum" in schema:
        return {"enum": sorted(schema.get("enum") or [schema["const"]])}
    if schema.get("type") == "array":
        item = shape(schema["items"])
        return {"list": "any" if item in OPEN else item}
    if schema.get("type") != "object":
        return schema.get("type", "any").replace("integer", "number")
    if "properties" not in schema:
        return {"map": shape(schema["additionalProperties"])}
    properties = sorted(schema["properties"].items())
    fields = {name: (name in schema.get("required", ()), shape(field)) for name, field in properties}
    return {"type": "object", "fields": fields}


def body_of(document, path):
    schema = document["paths"][path]["post"]["requestBody"]["content"]["application/json"]["schema"]
    return shape_of_schema(schema, document)["fields"]


@pytest.mark.parametrize("name", REPLIES)
def test_a_reply_has_the_documents_fields(document, name):
    assert shape_of_type(REPLIES[name]) == shape_of_schema(document["components"]["schemas"][name], document)


def test_requests_have_the_documents_fields(document):
    turn = body_of(document, "/api/turns")
    assert turn.pop("format") == (True, shape_of_type(types.Format))
    del turn["conversation"], turn["turn"]
    assert turn == shape_of_type(types.TurnOptions)["fields"]
    assert body_of(document, "/api/approvals/{id}/approve")["remember"] == (False, shape_of_type(types.Remember))


def test_the_comparison_sees_a_drift(document):
    drifted = TypedDict("drifted", {**get_type_hints(types.Opened), "turn": int})
    assert shape_of_type(drifted) != shape_of_schema(document["components"]["schemas"]["Turn"], document)
