"""Which changes to the JSON that is asked for make a request a new question."""

import pytest
from pydantic import BaseModel, Field, create_model

from support.model_server import in_turn, question


def schema(name="Book", doc=None, **fields):
    part = create_model(f"{name}Part", __doc__=doc, **{"title": (str, ...)} | fields)
    return create_model(name, __doc__=doc, parts=(list[part], ...)).model_json_schema()


def replies_to(serve, *schemas):
    model, _ = serve(in_turn("one", "two"))
    return [model.ask(question(schema=it)).text for it in schemas]


def test_class_names_and_docstrings_are_no_part_of_the_question(serve):
    assert replies_to(serve, schema(), schema("Volume", "Reworded.")) == ["one", "one"]


@pytest.mark.parametrize(
    "fields",
    [
        {"title": (int, ...)},
        {"title": (str, "")},
        {"title": (str, Field(description="In capitals."))},
        {"description": (str, "")},
    ],
)
def test_another_field_makes_a_new_question(serve, fields):
    assert replies_to(serve, schema(), schema(**fields)) == ["one", "two"]


def test_a_class_may_hold_itself(serve):
    class Tree(BaseModel):
        children: list["Tree"]

    class Node(BaseModel):
        children: list["Node"]

    assert replies_to(serve, Tree.model_json_schema(), Node.model_json_schema()) == ["one", "one"]
