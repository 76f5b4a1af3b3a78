from pipeline.domain.questions import Question


def ask(kind="text", *, choices="", expect="", wording="What does it say?"):
    return Question(id="q", question=wording, type=kind, choices=tuple(filter(None, choices.split("|"))), expect=expect)
