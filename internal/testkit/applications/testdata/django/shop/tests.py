from datetime import date

from django.contrib.auth.models import User
from django.contrib.postgres import aggregates, search
from django.db import IntegrityError, transaction
from django.db.models import F, Sum, Window, functions
from django.test import TestCase, TransactionTestCase

from .models import Author, Book


def titles(**conditions):
    return list(Book.objects.filter(**conditions).order_by("id").values_list("title", flat=True))


class Queries(TestCase):
    @classmethod
    def setUpTestData(cls):
        author = Author.objects.create(name="Émile", address="192.0.2.1", labels={"era": "19"})
        Book.objects.bulk_create([
            Book(author=author, title="Running waters", price=2, tags=["river"], details={"print": {"year": 1871}}),
            Book(author=author, title="The café", price=5, loan=(date(2024, 1, 1), date(2024, 2, 1))),
        ])

    def test_letters_beyond_ascii(self):
        self.assertEqual(len(titles(author__name__iexact="éMILE")), 2)
        self.assertEqual(titles(title__icontains="CAFÉ"), ["The café"])
        self.assertEqual(titles(title__unaccent__endswith="cafe"), ["The café"])

    def test_search(self):
        self.assertEqual(titles(title__search="runs water"), ["Running waters"])
        self.assertEqual(titles(title__trigram_similar="runing water"), ["Running waters"])
        query = search.SearchQuery("river or waters", search_type="websearch")
        best = Book.objects.annotate(
            rank=search.SearchRank(search.SearchVector("title"), query), headline=search.SearchHeadline("title", query)
        ).latest("rank")
        self.assertEqual(best.headline, "Running <b>waters</b>")

    def test_structured_fields(self):
        self.assertEqual(titles(details__print__year__gt=1870, tags__contains=["river"]), ["Running waters"])
        self.assertEqual(titles(loan__contains=date(2024, 1, 9), author__labels__era="19"), ["The café"])
        self.assertEqual(titles(doubled=10, author__address="192.0.2.1"), ["The café"])

    def test_aggregates(self):
        totals = Book.objects.aggregate(prices=aggregates.ArrayAgg("price", order_by="-price"), sum=Sum("price"))
        self.assertEqual(totals, {"prices": [5, 2], "sum": 7})
        ranked = Book.objects.annotate(place=Window(functions.Rank(), order_by=F("price").desc())).filter(place=1)
        self.assertEqual([book.title for book in ranked.iterator(chunk_size=1)], ["The café"])

    def test_constraints(self):
        for values in ({"title": "THE CAFÉ"}, {"price": -1}, {"loan": (date(2024, 1, 20), None)}):
            with self.subTest(str(values)), self.assertRaises(IntegrityError), transaction.atomic():
                Book.objects.create(author=Author.objects.get(), **values)


class Transactions(TransactionTestCase):
    reset_sequences = True

    def test_foreign_keys_wait_for_the_commit(self):
        with transaction.atomic():
            Book.objects.create(author_id=1, title="Early")
            Author.objects.update_or_create(name="Late")
        with self.assertRaises(IntegrityError):
            Book.objects.create(author_id=2, title="Orphan")
        self.assertEqual(titles(), ["Early"])

    def test_sessions(self):
        self.client.force_login(User.objects.create(username="reader"))
        self.assertEqual(self.client.session["_auth_user_id"], "1")
