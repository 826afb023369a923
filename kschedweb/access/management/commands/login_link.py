from typing import Any

from django.conf import settings
from django.core.management.base import BaseCommand, CommandParser

from kschedweb.access.accounts import login_link


class Command(BaseCommand):
    help = "Prints a link that logs the owner in."

    def add_arguments(self, parser: CommandParser) -> None:
        default = settings.PUBLIC_URL or "http://127.0.0.1:8000"
        parser.add_argument("--url", default=default, help=f"where the browser finds ksched (default: {default})")

    def handle(self, *args: Any, **options: Any) -> None:
        self.stdout.write(login_link(options["url"]))
