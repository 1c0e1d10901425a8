import json
import subprocess

from support import CULINT

HOVER = {"textDocument": {"uri": "file:///a.cu"}, "position": {"line": 0, "character": 0}}


def test_a_request_outside_the_server_s_lifetime_gets_the_protocol_s_error(tmp_path):
    with subprocess.Popen([*CULINT, "server"], cwd=tmp_path, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:

        def send(method, params=None, **more):
            body = json.dumps({"jsonrpc": "2.0", "method": method, "params": params, **more}).encode()
            server.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
            server.stdin.flush()

        def error_of(method, params=None):
            send(method, params, id=method)
            headers = dict(line.strip().split(b": ") for line in iter(server.stdout.readline, b"\r\n"))
            return json.loads(server.stdout.read(int(headers[b"Content-Length"]))).get("error", {}).get("code")

        assert error_of("textDocument/hover", HOVER) == -32002
        assert error_of("shutdown") == -32002
        assert error_of("initialize", {"capabilities": {}}) is None
        assert error_of("initialize", {"capabilities": {}}) == -32600
        assert error_of("shutdown") is None
        assert error_of("textDocument/hover", HOVER) == -32600
        send("exit")
    assert server.returncode == 0
