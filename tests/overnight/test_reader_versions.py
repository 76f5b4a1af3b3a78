"""An upgraded reader reads every file again at no charge, and only changed text is asked again."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipeline.application import file_reading
from pipeline.application.reading_comparison import align_passages
from pipeline.domain.documents import PageImage, Passage, Passages, Reading, ReadingGap, pack
from pipeline.reading import files
from tests.overnight.test_forget import find_files_containing


def make_passages(*texts, sections=None, page_images=()):
    sections = sections or [None] * len(texts)
    passages = [Passage(text, index, index + 1, section=sections[index]) for index, text in enumerate(texts)]
    return Passages(pack(Reading(passages=passages, page_images=page_images)).passages)


@pytest.fixture
def upgrade_reader(monkeypatch):
    """The upgraded reader passes each reading through `transform(file_name, passages)`."""

    def upgrade(transform):
        def read_file(file):
            sha256, packed = files.read_file(file)
            result = transform(file.name, list(Passages(packed.passages)))
            return sha256, pack(result if isinstance(result, Reading) else Reading(passages=result))

        monkeypatch.setattr(files, "READER_VERSION", files.READER_VERSION + 1)
        monkeypatch.setattr(file_reading, "read_file", read_file)

    return upgrade


def correct_retention(*file_names):
    return lambda name, passages: [
        passage._replace(text=passage.text.replace(" days", "0 days")) if name in file_names else passage
        for passage in passages
    ]


def test_text_that_only_splits_differently_costs_nothing_and_gets_the_new_sections(project, service, upgrade_reader):
    project.with_policies(3).run()
    evidence_ids, call_count = [row["evidence_id"] for row in project.table("evidence")], len(service.exchanges)
    upgrade_reader(
        lambda _, passages: [Passage(word, 0, 1, section="7.2") for one in passages for word in one.text.split()]
    )

    assert project.cli("plan")["requests"] == 0
    assert project.run().exit_code == 0

    assert len(service.exchanges) == call_count
    assert [(row["evidence_id"], row["section"]) for row in project.table("evidence")] == [
        (evidence_id, "7.2") for evidence_id in evidence_ids
    ]


def test_a_summary_is_not_billed_again_when_its_quotes_get_other_sections(project, service, upgrade_reader):
    project.with_policies(3).configure(summary=True).run()
    request_count = len(service.received)

    for section in ("7.2", None):
        upgrade_reader(lambda _, passages, section=section: [one._replace(section=section) for one in passages])
        assert project.run().exit_code == 0

        assert len(service.received) == request_count
        assert {row["section"] for row in project.table("evidence") if row["finding_id"] is None} == {section}


def test_a_tenth_of_the_subjects_is_asked_again_without_confirmation(project, service, upgrade_reader):
    project.with_policies(10).run()
    upgrade_reader(correct_retention("vendor-0001.md"))

    assert project.run().exit_code == 0

    assert len(service.billed) == 11 * 3
    assert project.findings()["vendor-0001.md", "retention"]["answer"] == "310 days"


@pytest.mark.parametrize("is_in_flight", [False, True])
def test_more_than_a_tenth_needs_acceptance_and_is_not_shown_as_supported(
    project, service, upgrade_reader, is_in_flight
):
    project.with_policies(3).configure(min_coverage=0).run(wait=not is_in_flight)
    upgrade_reader(correct_retention("vendor-0001.md"))

    plan, results = project.cli("plan"), [project.run() for _ in range(2)]

    assert (plan["subjects_with_new_readings"], plan["needs_accept_new_readings"]) == (1, True)
    assert (plan["subjects_to_ask"], plan["cost_usd"] > 0) == (1, True)
    assert {(result.exit_code, result.reasons) for result in results} == {(3, ("new_readings",))}
    assert len(service.billed) == 3 * 3 - 2 * is_in_flight
    for (subject, _), finding in project.findings().items():
        is_current = subject != "vendor-0001.md"
        assert (finding["status"] in ("supported", "not_found"), finding["complete"]) == (is_current, is_current)
    assert any("31 days" in row["quote"] for row in project.table("evidence"))

    assert project.cli("run", "--accept-new-readings")["counts"] == {"supported": 6, "not_found": 3}

    assert len(service.billed) == 4 * 3 - 2 * is_in_flight
    assert project.findings()["vendor-0001.md", "retention"]["answer"] == "310 days"


def test_a_subject_that_was_never_asked_pays_only_for_its_new_reading(project, service, upgrade_reader):
    project.with_policies(4).run(sample=1)
    upgrade_reader(correct_retention(*(path.name for path in project.documents.iterdir())))

    assert project.run().reason == "new_readings"
    assert project.run(accept_new_readings=True).exit_code == 0

    assert len(service.billed) == 5 * 3


def test_a_file_that_cannot_be_read_again_keeps_its_answers_until_a_retry(project, service, upgrade_reader):
    project.with_policies(1).run()
    results = [Reading(gaps=(ReadingGap(kind="locked", detail="It needs a password.", action="Give it."),))]
    upgrade_reader(lambda _, passages: results.pop() if results else passages)

    assert project.run().reasons == ("coverage",)
    assert project.run(retry_failed=True).counts == {"supported": 2, "not_found": 1}
    assert len(service.billed) == 3


def test_forget_erases_a_reading_that_awaits_acceptance(project, upgrade_reader):
    project.with_policies(2).write("secret.md", "The plain text.").run()
    upgrade_reader(lambda name, passages: [Passage("zanzibar", 0, 8)] if name == "secret.md" else passages)
    project.run()
    assert find_files_containing(project)

    project.cli("forget", "secret.md")

    assert not find_files_containing(project)


@pytest.mark.parametrize(
    ("old_texts", "new_texts", "is_same"),
    [
        (["a b ¶ c d"], ["a b", "c d"], True),
        (["保存期間。暗号化。"], ["保存期間。", "暗号化。"], True),
        (["The fee is $643."], ["The fee is $64 3."], False),
        (["Yes", "No X"], ["Yes X", "No"], False),
        (["Hidden text.", "Visible text."], ["Visible text."], False),
        (["We indem- nify third- party users."], ["We indemnify third-party users."], True),
        (["We indem-", "nify you."], ["We indemnify you."], True),
        (["T E R M : 30days ."], ["TERM: 30 days."], True),
        (["Rated AA- by both."], ["Rated AA by both."], False),
        (["Within 10-15 days."], ["Within 1015 days."], False),
        (["Item 1. 5 days."], ["Item 1.5 days."], False),
        (["Margin - 5%"], ["Margin -5%"], False),
        (["Logged | X |"], ["Logged | | X"], False),
    ],
)
def test_only_splitting_spacing_and_hyphens_count_as_the_same_content(old_texts, new_texts, is_same):
    assert (align_passages(make_passages(*old_texts), make_passages(*new_texts)) is not None) == is_same


def make_pages(*pages):
    passages = [Passage(text, 0, 1, page) for page, texts in enumerate(pages, 1) for text in texts.split(" / ")]
    return Passages(pack(Reading(passages=passages)).passages)


@pytest.mark.parametrize(
    ("old_pages", "new_pages", "is_same"),
    [
        (["Alpha. Page 1 of 2", "Page 2 of 2 / Beta."], ["Alpha.", "Beta."], True),
        (["Alpha. / 1", "Beta. ¶ - 2 -", "Gamma. / 3"], ["Alpha.", "Beta.", "Gamma."], True),
        (["Acme NDA / Alpha.", "Acme NDA Beta.", "Acme NDA / Gamma."], ["Alpha. / Acme NDA", "Beta.", "Gamma."], True),
        (["See page 7 of 9."], ["See page 8 of 9."], False),
        (["Alpha.", "Days: / 2", "Gamma."], ["Alpha.", "Days:", "Gamma."], False),
        (["Alpha.", "Beta.", "Gamma."], ["DRAFT / Alpha.", "Beta.", "Gamma."], False),
        (["VOID / Alpha.", "VOID / Beta.", "VOID / Gamma."], ["Alpha.", "Beta.", "Gamma."], False),
        (["Alpha? / Yes", "Beta?", "Gamma?"], ["Alpha? / Yes", "Beta? / Yes", "Gamma? / Yes"], False),
    ],
)
def test_page_numbers_and_repeats_of_a_running_header_are_not_content(old_pages, new_pages, is_same):
    assert (align_passages(make_pages(*old_pages), make_pages(*new_pages)) is not None) == is_same


def test_a_new_page_image_is_new_content():
    image = PageImage(1, None, 10, 10, "image/png", "")

    assert align_passages(make_passages("a"), make_passages("a", page_images=(image,))) is None


@given(st.lists(st.tuples(st.text("abc", min_size=1, max_size=3), st.booleans(), st.booleans()), min_size=1))
def test_a_passage_gets_the_section_of_all_its_words_or_none(words):
    old_groups, new_groups = [[]], [[]]
    for index, (_, *boundaries) in enumerate(words):
        for groups, is_boundary in zip((old_groups, new_groups), boundaries, strict=True):
            groups += [[]] if is_boundary and index else []
            groups[-1].append(index)
    old_texts, new_texts = (
        [" ".join(words[i][0] for i in group) for group in groups] for groups in (old_groups, new_groups)
    )

    aligned = align_passages(make_passages(*old_texts), make_passages(*new_texts, sections=list(map(str, new_groups))))

    assert [passage.text for passage in aligned] == old_texts
    assert [passage.section for passage in aligned] == [
        next((str(new_group) for new_group in new_groups if set(group) <= set(new_group)), None) for group in old_groups
    ]
