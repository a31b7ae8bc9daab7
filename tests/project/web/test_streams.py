import asyncio

from asgiref.sync import SyncToAsync, async_to_sync
from asgiref.testing import ApplicationCommunicator
from django.test import Client

from assistant.privacy.erasure import erase_person
from project.asgi import application
from project.runtime import live


def session_of(user):
    client = Client()
    client.force_login(user)
    return client.cookies["sessionid"].value


async def connect(session):
    headers = [(b"host", b"testserver"), (b"cookie", f"sessionid={session}".encode())]
    scope = {"type": "http", "method": "GET", "path": "/live/", "headers": headers}
    stream = ApplicationCommunicator(application, scope)
    await stream.send_input({"type": "http.request"})
    stream.status = (await stream.receive_output(30))["status"]
    await stream.receive_output(30)
    return stream


async def disconnect(*opened):
    for stream in opened:
        await stream.send_input({"type": "http.disconnect"})
        await stream.wait(30)


def test_one_person_holds_only_so_many_streams(customer, customer2, monkeypatch):
    monkeypatch.setattr("project.web.streams.MOST_FOR_A_PERSON", 2)
    own, other = session_of(customer), session_of(customer2)

    async def crowd():
        opened = await asyncio.gather(*(connect(own) for _ in range(4)))
        opened.sort(key=lambda stream: stream.status)
        opened.append(await connect(other))
        await disconnect(opened[0])
        opened += [await connect(own), await connect(own)]
        await disconnect(*(stream for stream in opened[1:] if stream.status == 200))
        return [stream.status for stream in opened]

    assert async_to_sync(crowd)() == [200, 200, 429, 429, 200, 200, 429]


def test_an_erasure_has_every_page_refresh_whole(supervisor, monkeypatch):
    sent = []
    monkeypatch.setattr(live, "deliver", lambda topic, message: sent.append((topic, message.event)))
    erase_person(supervisor)
    assert (live.EVERYONE, "refresh") in sent


def test_a_request_goes_to_its_thread_only_to_begin_to_be_answered_and_to_end(
    customer, monkeypatch
):
    session, hand_over, handed = session_of(customer), SyncToAsync.__call__, []

    async def count(work, *arguments, **options):
        handed.append(work)
        return await hand_over(work, *arguments, **options)

    async def visit():
        await disconnect(await connect(session))

    monkeypatch.setattr(SyncToAsync, "__call__", count)
    async_to_sync(visit)()
    assert len(handed) == 3
