"""Uses Django as a project does: it makes and applies migrations, reads the schema back, and runs tests in parallel."""
import django
from django.core.management import call_command
from django.db import connection

if __name__ == "__main__":
    django.setup()
    call_command("makemigrations", "shop", verbosity=0)
    call_command("migrate", verbosity=0)
    call_command("inspectdb", "shop_author", "shop_book")
    call_command("migrate", "shop", "zero", verbosity=0)
    call_command("flush", interactive=False, verbosity=0)
    connection.close()
    call_command("test", "shop", parallel=2, interactive=False)
