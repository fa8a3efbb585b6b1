"""Put text files on a blackboard, find a passage by meaning, record the exchange, and ask a person.

Answer in the inbox of `make serve`, or with the command that this prints.
"""

import argparse
import io
import shlex
import sys
import uuid
from pathlib import Path

import vendostore
from vendostore.rag import KnowledgeRag

ROOT = Path(__file__).resolve().parents[1]
SCHEMA = {
    "type": "object",
    "properties": {"helpful": {"type": "boolean", "title": "It was helpful"}},
    "required": ["helpful"],
}


def read_text(file: Path) -> str:
    try:
        return file.read_text(encoding="utf-8-sig")
    except UnicodeError:
        sys.exit(f"{file} is not UTF-8 text. Save it as UTF-8.")
    except OSError as error:
        sys.exit(f"Cannot read {file}: {error.strerror}.")


def ask_about(store: vendostore.Vendostore, files: list[Path], query: str, subject: str) -> None:
    texts = {file: read_text(file) for file in files}
    run_id = str(uuid.uuid4())
    store.sessions.put(run_id, ttl_seconds=24 * 3600)

    print(f"Indexing {len(texts)} file(s). The first run downloads the model.\n", flush=True)
    blackboard = KnowledgeRag(store.knowledge, run_id)
    for file, text in texts.items():
        blackboard.write(text, {"file": file.name})
    hits = blackboard.query(query, k=1)
    if not hits:
        sys.exit("The files hold no text to search.")
    found = f"From {hits[0].metadata['file']}:\n{hits[0].passage.strip()}"
    print(f"{query}\n\n{found}\n")

    exchange = [{"role": "user", "content": query}, {"role": "assistant", "content": found}]
    store.threads.append(run_id, exchange, title=query)

    question = store.elicitation.set_pending(run_id, f"Did this answer “{query}”?\n\n{found}", SCHEMA)
    command = shlex.join([sys.executable, __file__, "--subject", subject, "--answer", question.id])
    print(
        f"Was it helpful? Answer at http://127.0.0.1:8000/inbox/, or in another terminal:\n  {command}",
        flush=True,
    )
    answer = store.elicitation.wait_result(question.id)

    store.threads.append(run_id, [{"role": "user", "content": f"{answer.status}: {answer.content}"}])
    print(
        f"Got {answer.status}: {answer.content}. The thread has {len(store.threads.list(run_id))} messages."
    )


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # The terminal may lack a file's characters.
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", type=Path, metavar="FILE", help="default: this project's docs")
    parser.add_argument("--query", default="How do I replace old messages with a summary?")
    parser.add_argument("--subject", default="admin", help="whose data it is; `make serve` sets up admin")
    parser.add_argument("--answer", metavar="ID", help="answer that question instead")
    arguments = parser.parse_args()

    with vendostore.open(subject=arguments.subject) as store:
        if arguments.answer:
            store.elicitation.publish_result(
                arguments.answer, None, {"status": "accept", "content": {"helpful": True}}
            )
        else:
            files = arguments.files or sorted(ROOT.glob("docs/*.md"))
            ask_about(store, files, arguments.query, arguments.subject)


if __name__ == "__main__":
    try:
        main()
    except vendostore.errors.VendostoreError as error:
        sys.exit(error.message)
