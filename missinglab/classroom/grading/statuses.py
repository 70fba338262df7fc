"""Where each student stands: a final mark, or the reason why there is none yet."""

from dataclasses import dataclass, field, replace

from nbgrader.api import SubmittedAssignment

from missinglab.classroom.grading import gradebook as book
from missinglab.classroom.grading import manual_marks
from missinglab.classroom.grading.lateness import apply_penalty
from missinglab.classroom.grading.open_class import OpenClass
from missinglab.classroom.grading.results import Result, inputs_digest
from missinglab.classroom.lms.canvas import is_test_student
from missinglab.classroom.lms.handed_in import Work
from missinglab.classroom.lms.roster import Person
from missinglab.classroom.lms.uploads import kept_files

GRADED, UNMARKED, ABSENT = "graded", "awaits marking", "no submission"
NOT_GRADED, UNGRADABLE, CONFLICT = "not graded", "cannot be graded", "marks conflict"


@dataclass
class StudentMarks:
    person: Person
    work: Work | None = None
    status: str = NOT_GRADED
    attention: list[str] = field(default_factory=list)
    """What the instructor should look into, and what to do about it."""
    result: Result = field(default_factory=lambda: Result(""))
    scores: dict[str, float | None] = field(default_factory=dict)
    """By nbgrader ID. None is unmarked, which is not 0."""
    by_hand: set[str] = field(default_factory=set)
    """The cells whose mark a person gave, or changed."""
    comments: dict[str, str] = field(default_factory=dict)
    late: bool = False
    penalty: float = 0.0

    @property
    def name(self) -> str:
        return self.person.name

    @property
    def is_test_student(self) -> bool:
        return is_test_student(self.name)

    @property
    def so_far(self) -> float:
        return sum(score or 0 for score in self.scores.values())

    @property
    def total(self) -> float | None:
        return self.so_far - self.penalty if self.status == GRADED else None


def class_marks(opened: OpenClass) -> list[StudentMarks]:
    """Everyone who handed in work or is on the list. Late penalties are brought up to date."""
    lab, handed_in, folders = opened.lab, opened.handed_in, opened.lab.submissions()
    recorded = book.submissions(opened.gradebook, lab.name)
    on_list = set(handed_in.roster.class_list(lab.name))
    everyone = {person: StudentMarks(person, status=ABSENT) for person in on_list}
    for work in handed_in.works():
        marked, theirs = StudentMarks(work.owner, work), folders.get(work.student)
        result = book.result_of(opened.gradebook, recorded.get(work.student))
        # Marks outlive the folders, which an instructor may archive.
        stands = result and (not theirs or result.inputs == inputs_digest(theirs, opened.rubric))
        if result and stands and handed_in.is_placed(work):
            marked.result = result
            _fill(marked, work, recorded[work.student], opened)
        elif theirs or not handed_in.is_placed(work):
            marked.attention.append(f"New or changed. Run `missinglab grade {lab.name}`.")
        else:
            continue
        if work.rivals:
            marked.status = UNGRADABLE
        marked.attention += handed_in.questions(work, on_list)
        marked.attention += work.uploads[-1].alerts if work.uploads else []
        everyone |= {person: replace(marked, person=person) for person in work.people}
    opened.gradebook.db.commit()
    shown = [each for each in everyone.values() if each.work or not each.is_test_student]
    return sorted(shown, key=lambda each: (each.name.casefold(), each.person.ids))


def _fill(
    marked: StudentMarks, work: Work, submission: SubmittedAssignment, opened: OpenClass
) -> None:
    notebook, result, titles = submission.notebooks[0], marked.result, opened.rubric.titles
    marked.late = apply_penalty(submission, work, opened.penalties)
    marked.penalty = notebook.late_submission_penalty or 0.0
    marked.comments = {c.name: c.manual_comment for c in notebook.comments if c.manual_comment}
    marked.attention += result.alerts
    marked.status = GRADED
    for grade in sorted(notebook.grades, key=lambda grade: grade.name):
        title, doubt = (
            titles.get(grade.name, grade.name),
            result.marks.get(grade.name, {}).get("doubt"),
        )
        unmarked = grade.auto_score is None and grade.manual_score is None
        marked.scores[grade.name] = None if unmarked else grade.score
        if not unmarked and grade.score != grade.auto_score:
            marked.by_hand.add(grade.name)
        if unmarked and doubt:
            marked.attention.append(f"The answer {title} {doubt}. Mark it by hand.")
        if grade.manual_score is not None and grade.needs_manual_grade:
            marked.status = CONFLICT
            now = "no automatic mark" if grade.auto_score is None else f"{grade.auto_score:g}"
            change = f"Its check or its points have changed since, and it now has {now}, "
            change += f"of {grade.max_score:g}"
            if manual_marks.documents_changed(result, grade.name):
                change = "The files handed in alongside have changed since, and it may rest on them"
            marked.attention.append(
                f"You gave {grade.manual_score:g} for {title}. {change}. "
                "In the formgrader, change your mark or press Resolve."
            )
    for title in dict.fromkeys(titles.get(name, name) for name in manual_marks.gone(result)):
        result.notes.append(f"Your mark or comment on an earlier {title} is put by.")
    waiting = [name for name, score in marked.scores.items() if score is None]
    unjudged = [
        n for n in waiting if result.marks.get(n, {}).get("outcome") in (None, "not judged")
    ]
    if result.problem and (waiting or marked.status == CONFLICT):
        marked.status = UNGRADABLE
        marked.attention.insert(0, result.problem)
        for upload in (each for each in work.uploads[-2:-1] if each.kept):
            earlier = kept_files(opened.lab, upload).relative_to(opened.lab.root)
            marked.attention.append(f"Their upload before this one is in {earlier}.")
    elif result.fault and unjudged:
        marked.status = NOT_GRADED
        marked.attention.insert(0, f"{result.fault} Mend that and grade again, or mark by hand.")
    elif waiting and marked.status == GRADED:
        marked.status = UNMARKED
