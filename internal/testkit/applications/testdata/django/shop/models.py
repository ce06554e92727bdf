from django.contrib.postgres import constraints, fields, indexes, search
from django.db import models
from django.db.models import functions


class Author(models.Model):
    name = models.CharField(max_length=40, unique=True, db_comment="As printed")
    address = models.GenericIPAddressField(null=True)
    labels = fields.HStoreField(default=dict)
    joined = models.DateTimeField(db_default=functions.Now())


class Book(models.Model):
    author = models.ForeignKey(Author, models.CASCADE)
    title = models.TextField()
    price = models.DecimalField(max_digits=8, decimal_places=2, default=0)
    doubled = models.GeneratedField(expression=models.F("price") * 2, output_field=models.FloatField(), db_persist=True)
    tags = fields.ArrayField(models.CharField(max_length=10), default=list)
    details = models.JSONField(default=dict)
    loan = fields.DateRangeField(null=True)

    class Meta:
        indexes = [
            indexes.GinIndex(search.SearchVector("title", config="english"), name="title_words"),
            indexes.GinIndex(fields=["title"], opclasses=["gin_trgm_ops"], name="title_trigrams"),
        ]
        constraints = [
            models.CheckConstraint(condition=models.Q(price__gte=0), name="price_is_positive"),
            models.UniqueConstraint(functions.Lower("title"), name="one_title"),
            constraints.ExclusionConstraint(name="one_loan", expressions=[("author", "="), ("loan", "&&")]),
        ]
