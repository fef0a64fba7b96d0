import pytest
from hypothesis import given
from hypothesis import strategies as st

from scenetale_models.training.corpus import read_lines, split_prose
from scenetale_models.training.parsing import parse, parse_all
from scenetale_models.training.sentences import as_we
from scenetale_models.training.vocabulary import stem

TAGS = ["DT", "JJ", "NN", "NNS", "VBG", "VBN", "VBZ", "IN", "CC", "CD", ","]


def test_a_caption_gives_its_skeleton_attributes_and_triples(tmp_path):
    text = "A young man in a red shirt is eating a large hot dog."
    sentence = parse_all([text], tmp_path)[text]
    skeleton = [word for word, kept in zip(sentence.words, sentence.in_skeleton()) if kept]
    assert skeleton == ["man", "in", "shirt", "is", "eating", "hot dog"]
    assert [sentence.attributes(i) for i in range(3)] == [["young"], ["red"], ["large"]]
    assert sentence.triples == [(0, "in", 1), (0, "eating", 2)]


@given(
    st.lists(st.tuples(st.sampled_from(["a", "red", "dog", "of", "group"]), st.sampled_from(TAGS)))
)
def test_phrases_never_overlap_and_triples_join_two_of_them(tagged):
    sentence = parse([word for word, _ in tagged], [tag for _, tag in tagged])
    assert all(a.head < b.start for a, b in zip(sentence.phrases, sentence.phrases[1:]))
    assert all(sentence.in_skeleton()[phrase.head] for phrase in sentence.phrases)
    assert all(s != o and max(s, o) < len(sentence.phrases) for s, _, o in sentence.triples)


@pytest.mark.shared
def test_most_pairs_of_people_made_graphs_are_found(shared_data, tmp_path):
    rows = [r for r in read_lines(shared_data / "train/factual.jsonl.gz") if r["split"] == "test"][
        :300
    ]
    parsed, found = parse_all([row["caption"] for row in rows], tmp_path), []
    for row in rows:
        sentence = parsed[row["caption"]]
        ours = [{stem(sentence.noun(end).split()[-1]) for end in t[::2]} for t in sentence.triples]
        for triple in row["graph"].strip("( )").split(" ) , ( "):
            parts = triple.split(" , ")
            if len(parts) == 3 and parts[1] not in ("is", "have"):
                found.append({stem(end.split()[-1]) for end in parts[::2]} in ours)
    assert sum(found) / len(found) > 0.6


@pytest.mark.parametrize(
    "text",
    [
        "The sea was calm\nWe sailed at dawn\nMr. Gull flew by",
        "The sea was calm. We sailed at dawn! Mr. Gull flew by.",
        "The sea was calm.\r\n\r\nWe sailed at dawn.\r\n\r\nMr. Gull flew by.\r\n",
    ],
)
def test_a_list_and_prose_give_the_same_sentences(text):
    assert split_prose(text) == ["The sea was calm", "We sailed at dawn", "Mr. Gull flew by"]


def test_wrapped_lines_are_joined():
    first, second = (
        "The old ship went slowly out of the harbour on a grey morning and",
        "nobody saw her",
    )
    assert split_prose(f"{first}\n{second}.") == [f"{first} {second}"]


def test_stories_are_retold_as_we():
    assert as_we("i was glad that [male] saw my dog") == "we were glad that [male] saw our dog"
    assert as_we("the family went to the zoo") == "we went to the zoo"
