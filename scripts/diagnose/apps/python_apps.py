"""Small applications on Celery, RQ and django-redis. usage: python_apps.py NAME PORT leaking|healthy"""

import os
import sys
import threading
import time
from collections.abc import Callable
from importlib import import_module
from itertools import count

PERIOD_S = 0.2
# Short, so that a healthy application is level within seconds.
TTL_S = 5


def keep_sending(send: Callable[[str], object]) -> None:
    """Each payload is 16,000 characters, which compress by half at most."""

    def loop() -> None:
        start = time.monotonic()
        for turn in count():
            time.sleep(max(0.0, start + turn * PERIOD_S - time.monotonic()))
            send(os.urandom(8000).hex())

    threading.Thread(target=loop, daemon=True).start()


def celery(url: str, has_worker: bool, **settings: object) -> None:
    app = import_module("celery").Celery("shop", broker=url, backend=url)
    app.conf.update(settings)

    def echo(text: str) -> str:
        return text

    task = app.task(name="echo")(echo)

    def start_sending(**_: object) -> None:
        keep_sending(lambda text: task.delay(text).id)

    if has_worker:
        import_module("celery.signals").worker_ready.connect(start_sending)
        app.worker_main(["--quiet", "worker", "--pool=solo", "--loglevel=ERROR"])
    else:
        start_sending()


def celery_queue(url: str, leaks: bool) -> None:
    celery(url, has_worker=not leaks, task_ignore_result=True)


def celery_results(url: str, leaks: bool) -> None:
    celery(url, True, **({} if leaks else {"result_expires": TTL_S}))


def rq_queue(url: str, leaks: bool) -> None:
    rq, connection = import_module("rq"), import_module("redis").from_url(url)
    queue = rq.Queue(connection=connection)
    keep_sending(lambda text: queue.enqueue("builtins.len", text, result_ttl=0))
    if not leaks:
        rq.SimpleWorker([queue], connection=connection).work(logging_level="ERROR")


def django(url: str, timeout: int | None, **settings: object) -> None:
    cache = {"BACKEND": "django_redis.cache.RedisCache", "LOCATION": url, "TIMEOUT": timeout}
    import_module("django.conf").settings.configure(CACHES={"default": cache}, SECRET_KEY="unused", **settings)


def django_cache(url: str, leaks: bool) -> None:
    django(url, None if leaks else TTL_S)
    cache = import_module("django.core.cache").cache
    keep_sending(lambda text: cache.set(f"product:{time.time_ns()}", text))


def django_sessions(url: str, leaks: bool) -> None:
    django(url, 300, **({} if leaks else {"SESSION_COOKIE_AGE": TTL_S}))

    def visit(text: str) -> None:
        session = import_module("django.contrib.sessions.backends.cache").SessionStore()
        session["basket"] = text
        session.save()

    keep_sending(visit)


if __name__ == "__main__":
    name, port, state = sys.argv[1:]
    apps = {app.__name__: app for app in (celery_queue, celery_results, rq_queue, django_cache, django_sessions)}
    apps[name](f"redis://127.0.0.1:{port}/0", state == "leaking")
    threading.Event().wait()
