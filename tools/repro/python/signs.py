import json
import os
import re
import shutil
import sys
import traceback


def steady(value):
    """A value as JSON, without what differs from run to run."""
    return re.sub(UNSTEADY, "<any>", json.dumps(value, sort_keys=True, ensure_ascii=False))


def equals(what, found, faulty):
    return what, found, steady(found) == steady(faulty)


def includes(what, found, faulty):
    """Those of the found items that are among the faulty ones are just those, and in that order."""
    return equals(what, [item for item in found if steady(item) in map(steady, faulty)], faulty)


def contains(what, found, text):
    is_there = json.dumps(text, ensure_ascii=False)[1:-1] in json.dumps(found, ensure_ascii=False)
    return f"whether {what} has {text!r}", is_there, is_there


def lacks(what, found, text):
    question, is_there, _ = contains(what, found, text)
    return question, is_there, not is_there


def at_least(what, found, faulty):
    return f"the number of {what}", len(found), len(found) >= faulty


def exists(what, found):
    return what, found, found is not None


def is_unsorted(what, found):
    return what, found, found != sorted(found)


def main():
    try:
        server.start()
        signs = reproduce()
    except Exception as error:
        print("Cannot tell.", error if isinstance(error, CannotTell) else traceback.format_exc())
        return 2
    finally:
        server.kill()
    print(f"Promise:  {PROMISE}\nExpected:", EXPECTED if EXPECTED.isprintable() else ascii(EXPECTED))
    for what, found, _ in signs:
        print("Found:   ", what if what.isprintable() else ascii(what), "is", json.dumps(found)[:300])
    if all(shows for _, _, shows in signs):
        print(f"The fault shows. {SYMPTOM}.\nThe server's log and files are in {storage}")
        return 1
    if doubts:
        print("Cannot tell.", *map(ascii, doubts), f"The server's log and files are in {storage}", sep="\n")
        return 2
    shutil.rmtree(storage, ignore_errors=True)
    print("The fault does not show.")
    return 0


if __name__ == "__main__":
    status = main()
    sys.stdout.flush()
    os._exit(status)  # Some threads may still wait for the server that was killed.
