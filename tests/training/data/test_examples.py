from pathlib import Path

import pytest

from hintgate.errors import InvalidInput
from hintgate.training.data.examples import read_examples


def read(name, text, encoding="utf-8"):
    Path(name).write_bytes(text.encode(encoding))
    return read_examples(Path(name))


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ('question,answer\n"Who, then?",Zoë\nWhy?,\n', "utf-8"),
        ("Question;Answer\r\nWho, then?;Zoë\r\n;\r\nWhy?;\r\n", "utf-8-sig"),
        ("My questions\n\nanswer\tnotes\t Question \nZoë\tx\tWho, then?\n\t\tWhy?", "utf-16"),
    ],
)
def test_a_spreadsheet_is_read_however_it_was_saved(text, encoding):
    assert [
        (example.question, example.answers, example.answerable)
        for example in read("q.CSV", text, encoding)
    ] == [
        ("Who, then?", ("Zoë",), True),
        ("Why?", (), False),
    ]


def test_json_lines_take_one_answer_or_several():
    first, second = read(
        "q.jsonl",
        '{"id": 1, "question": "A?", "answers": ["x", "y"], "supporting_ids": ["p"], "type": "t"}\n'
        '{"question": "B?", "answer": 0}',
    )
    assert (first.id, first.answers, first.supporting_ids) == ("1", ("x", "y"), ("p",))
    assert (second.id, second.answers, second.answerable) == ("2", ("0",), True)


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        (
            "q.jsonl",
            '{"question": "A?", "answer": "a"}\n{"question"',
            "line 2: it is not valid JSON",
        ),
        ("q.jsonl", '{"question": " ", "answer": "a"}', "line 1: The question is empty"),
        ("q.jsonl", '{"answer": "a"}', '"question" is wrong'),
        ("q.jsonl", '{"question": "A?", "anwser": "a"}', "no answer to compare with"),
        ("q.jsonl", "\n", "no questions"),
        ("q.csv", "q,a\nA?,a", "no header row"),
        ("q.csv", "question,answer\nWho, then?,Ann", "line 2: it has more cells"),
        ("q.csv", 'question,answer\n"A?,a\nB?,b', "quotation mark"),
        ("q.csv", "question,answer\nA?,a\nTotal: 1", "line 3: it has no answer cell"),
        ("q.xlsx", "", "not a file of questions"),
    ],
)
def test_a_broken_file_is_refused_with_its_line(name, text, cause):
    with pytest.raises(InvalidInput, match=cause):
        read(name, text)


def test_a_question_file_from_a_japanese_spreadsheet(tmp_path):
    text = "質問集;\r\n\r\nQuestion;Answer\r\n髙橋の住所は？;名古屋\r\n"
    (path := tmp_path / "Q.CSV").write_bytes(text.encode("cp932"))
    assert [(example.question, example.answers) for example in read_examples(path)] == [
        ("髙橋の住所は？", ("名古屋",))
    ]


def test_earlier_turns_are_kept_apart_from_the_question(tmp_path):
    turns = '[{"role": "user", "text": "Leave?"}, {"role": "assistant", "text": "27 days."}]'
    row = f'{{"question": "And in Oslo?", "answer": "25", "history": {turns}}}'
    (path := tmp_path / "q.jsonl").write_text(row)
    (example,) = read_examples(path)
    assert example.question == "And in Oslo?"
    assert [turn.text for turn in example.history] == ["Leave?", "27 days."]


def test_a_stray_quotation_mark_within_one_row_is_refused(tmp_path):
    (path := tmp_path / "q.csv").write_text('question,answer\n"Gold" plan price?,9\nLeave?,27\n')
    with pytest.raises(InvalidInput, match="line 2 has a stray quotation mark"):
        read_examples(path)
