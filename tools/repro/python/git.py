import gzip
import os
import subprocess
import tempfile


def git(folder, *arguments, given=b""):
    environment = {"PATH": os.environ["PATH"], "HOME": folder}
    return subprocess.run(["git", "-C", folder, *arguments], input=given, env=environment, capture_output=True).stdout


def make_repository(commits):
    """A commit's parent is the last commit of its branch. A new branch begins at the commit before it in the list."""
    folder = tempfile.mkdtemp(dir=storage)
    git(folder, "init", "--bare", "--initial-branch", commits[0].get("branch", "main"))
    data = lambda text: f"data {len(text.encode())}\n{text}\n"
    stream, tips = "", {}
    for mark, commit in enumerate(commits, 1):
        branch = commit.get("branch", "main")
        stream += f"commit refs/heads/{branch}\nmark :{mark}\ncommitter origin <origin@origin.invalid> {10**9 + mark} +0000\n"
        stream += data(commit.get("message", f"Commit {mark}"))
        stream += f"from :{tips.get(branch, mark - 1)}\ndeleteall\n" if mark > 1 else ""
        for path, file in commit["files"].items():
            file = {"text": file} if isinstance(file, str) else file
            mode = "120000" if "link" in file else "100755" if file.get("executable") else "100644"
            stream += f"M {mode} inline {path}\n" + data(file.get("link", file.get("text")))
        stream += f"reset refs/tags/{commit['tag']}\nfrom :{mark}\n" if "tag" in commit else ""
        tips[branch] = mark
    git(folder, "fast-import", given=stream.encode())
    return folder


def serve_repository(handler, folder, path, query):
    upload = ["-c", "uploadpack.allowReachableSHA1InWant", "upload-pack", "--stateless-rpc"]
    if path.endswith("/info/refs"):
        refs = b"001e# service=git-upload-pack\n0000" + git(folder, *upload, "--advertise-refs", ".")
        return handler.reply(200, refs, {"Content-Type": "application/x-git-upload-pack-advertisement"})
    body = gzip.decompress(handler.body) if handler.headers.get("content-encoding") == "gzip" else handler.body
    handler.reply(200, git(folder, *upload, ".", given=body), {"Content-Type": "application/x-git-upload-pack-result"})
