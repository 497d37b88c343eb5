"""Translates the sentences in an answer. Its keys, codes, ids, labels and commands stay as they are."""

from geness.reports.answer import Answer, InterviewData, ReportData, RunsData, TaskData
from geness.translation import translate, translate_if_built_in


def translate_answer(answer: Answer) -> None:
    answer["reasons"] = [translate(reason) for reason in answer["reasons"]]
    if "warnings" in answer:
        answer["warnings"] = [translate(warning) for warning in answer["warnings"]]
    if "summary" in answer:
        answer["summary"] = translate(answer["summary"])
    task = answer.get("task")
    if task:
        _translate_task(task)
    interview = answer.get("interview")
    if interview:
        _translate_interview(interview)
    if "report" in answer:
        _translate_report(answer["report"])
    for runs in answer.get("runs", []):
        _translate_runs(runs)
    for line in answer.get("checks", []):
        line["reason"] = translate(line["reason"])
    for proposal in answer.get("proposals", []):
        proposal["reason"] = translate_if_built_in(proposal["reason"])
    if "setup" in answer:
        for check in answer["setup"]["checks"]:
            check["detail"] = translate(check["detail"])
            check["remedy"] = check["remedy"] and translate(check["remedy"])


def _translate_task(task: TaskData) -> None:
    for criterion in task["criteria"]:
        criterion["reason"] = translate(criterion["reason"])
    blocker = task["blocker"]
    if blocker:
        blocker["reason"] = translate(blocker["reason"])
        blocker["action"] = translate(blocker["action"])


def _translate_interview(interview: InterviewData) -> None:
    question = interview["question"]
    if question:
        question["text"] = translate_if_built_in(question["text"])
        question["recommended"] = question["recommended"] and translate_if_built_in(question["recommended"])
    interview["restatement"] = interview["restatement"] and translate_if_built_in(interview["restatement"])


def _translate_report(report: ReportData) -> None:
    report["summary"] = [translate(sentence) for sentence in report["summary"]]
    report["recommended"] = [translate(advice) for advice in report["recommended"]]
    report["next"] = report["next"] and translate(report["next"])
    for item in report["items"]:
        # A failed item holds its reason, and any other the words of the contract or the plan.
        if item["result"] == "FAIL":
            item["text"] = translate(item["text"])
        else:
            item["text"] = translate_if_built_in(item["text"])


def _translate_runs(runs: RunsData) -> None:
    old_tests = (runs["old_tests_old_code"], runs["old_tests_new_code"])
    new_tests = (runs["new_tests_old_code"], runs["new_tests_new_code"])
    for run in (*old_tests, *new_tests):
        if run:
            run["summary"] = translate(run["summary"])
