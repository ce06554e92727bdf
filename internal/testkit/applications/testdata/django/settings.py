import os

SECRET_KEY = "only for tests"
INSTALLED_APPS = [f"django.contrib.{name}" for name in ("auth", "contenttypes", "sessions", "postgres")] + ["shop"]
DATABASE = os.environ["PGDATABASE"]
# The tests' database takes its locale from the one given.
DATABASES = {"default": {"ENGINE": "django.db.backends.postgresql", "NAME": DATABASE, "TEST": {"TEMPLATE": DATABASE}}}
