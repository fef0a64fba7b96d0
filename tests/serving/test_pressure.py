import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

from fixtures.kafka_broker import wait_for
from serving.conftest import CAPACITY, MAX_UPLOAD_MB
from serving.media import BROKEN, CAT, ROCKET

PART = b'--b\r\nContent-Disposition: form-data; name="file"; filename="a.jpg"\r\n\r\n'
END = b"\r\n--b--\r\n"


def begin_upload(server, size_header):
    """A connection that has sent its headers, and no body yet."""
    connection = socket.create_connection(("127.0.0.1", server.port), timeout=120)
    connection.sendall(
        "POST /v1/captions HTTP/1.1\r\nHost: localhost\r\n"
        f"Content-Type: multipart/form-data; boundary=b\r\n{size_header}\r\n\r\n".encode()
    )
    return connection


def status(connection):
    return int(connection.recv(4096).split()[1])


def wait_for_requests(server, count):
    wait_for(lambda: server.metric("scenetale_requests_in_progress") == count)


def test_an_oversized_body_is_refused_on_its_headers(server):
    with begin_upload(server, f"Content-Length: {1 << 40}") as connection:
        assert status(connection) == 413


def test_a_body_of_unstated_size_is_refused_before_it_ends(server):
    with begin_upload(server, "Transfer-Encoding: chunked") as connection:
        for chunk in [PART, *[bytes(1 << 20)] * (MAX_UPLOAD_MB + 1)]:
            connection.sendall(b"%x\r\n%s\r\n" % (len(chunk), chunk))
        assert status(connection) == 413


def test_a_client_that_sends_it_all_anyway_reads_the_cause(server):
    answer = server.upload("/v1/captions", ("a.jpg", bytes((MAX_UPLOAD_MB + 1) << 20)))
    assert (answer.status_code, answer.json()["error"]) == (413, "the request is larger than 8 MiB")


def test_a_full_server_refuses_with_retry_after_and_answers_what_it_took(server):
    body = PART + CAT[1] + END
    with ExitStack() as stack:
        size = f"Content-Length: {len(body)}"
        taken = [stack.enter_context(begin_upload(server, size)) for _ in range(CAPACITY)]
        wait_for_requests(server, CAPACITY)
        refused = server.upload("/v1/captions", CAT)
        assert (refused.status_code, refused.headers["Retry-After"]) == (429, "1")
        assert server.get("/healthz").ok and server.get("/").ok
        for connection in taken:
            connection.sendall(body)
        assert [status(connection) for connection in taken] == [200] * CAPACITY
    for model in ("encoder", "decoder"):
        alone = server.metric("scenetale_batch_size_bucket", model=model, le="1.0")
        assert server.metric("scenetale_batch_size_count", model=model) > alone


def test_a_client_that_leaves_frees_its_place(server):
    with begin_upload(server, "Content-Length: 1000"):
        wait_for_requests(server, 1)
    wait_for_requests(server, 0)


def test_64_clients_get_only_their_own_answer_or_429(server):
    def ask(number):
        content = (CAT, ROCKET, BROKEN)[number % 3][1]
        style = ("plain", "literary")[number % 2]
        return server.upload("/v1/captions", (f"{number}.jpg", content), style=style)

    with ThreadPoolExecutor(64) as clients:
        answers = list(clients.map(ask, range(128)))
    for number, answer in enumerate(answers):
        assert answer.status_code in ((200, 200, 422)[number % 3], 429)
        if answer.ok:
            record = answer.json()
            assert (record["uri"], record["width"]) == (f"{number}.jpg", (451, 640)[number % 3])
    assert any(answer.ok for answer in answers)


def test_a_server_that_is_stopped_first_answers_what_it_took(server):
    body = PART + CAT[1] + END
    with begin_upload(server, f"Content-Length: {len(body)}") as connection:
        wait_for_requests(server, 1)
        server.process.terminate()
        wait_for(lambda: server.upload("/v1/captions", BROKEN).status_code == 429)
        connection.sendall(body)
        assert status(connection) == 200
    assert server.process.wait(120) == 0
    assert "Traceback" not in server.log.read_text()
