import uuid

import django.core.validators
import django.db.models.deletion
from django.db import migrations, models

import kschedweb.runtime.models


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="Worker",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("name", models.TextField()),
                ("started_at", models.DateTimeField(auto_now_add=True)),
                ("expires_at", models.DateTimeField()),
            ],
        ),
        migrations.CreateModel(
            name="Cluster",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "name",
                    models.SlugField(
                        max_length=63,
                        unique=True,
                        validators=[django.core.validators.RegexValidator("\\A[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?\\Z")],
                    ),
                ),
                ("mode", models.CharField(choices=[("sandbox", "Sandbox")], default="sandbox", max_length=16)),
                ("is_demo", models.BooleanField(default=False, verbose_name="demo")),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                ("config", models.JSONField(blank=True, null=True, verbose_name="scheduler configuration")),
                ("seed", models.BigIntegerField(default=0)),
                (
                    "assumed_pod_ttl",
                    models.FloatField(
                        default=30.0,
                        help_text="Seconds after its binding ends until a pod that was never confirmed leaves the cache; 0 for never.",
                        validators=[django.core.validators.MinValueValidator(0)],
                        verbose_name="assumed-pod TTL",
                    ),
                ),
                (
                    "history_cap",
                    models.PositiveIntegerField(
                        blank=True,
                        help_text="How many decisions to keep, with the transitions and objects of their time. Empty keeps all.",
                        null=True,
                        validators=[django.core.validators.MinValueValidator(1)],
                    ),
                ),
                (
                    "applied_inputs",
                    models.JSONField(default=dict, help_text="For each set of paths given to `ksched up`, a digest."),
                ),
                ("paused", models.BooleanField(default=False)),
                (
                    "speed",
                    models.CharField(
                        choices=[("0.5", "0.5"), ("1", "1"), ("2", "2"), ("5", "5"), ("max", "max")],
                        default="1",
                        max_length=8,
                    ),
                ),
                ("queues", models.JSONField(default=kschedweb.runtime.models.empty_queues)),
                ("step", models.JSONField(blank=True, null=True)),
                ("progress", models.BinaryField(null=True)),
                ("seq", models.BigIntegerField(default=0, verbose_name="latest frame")),
                (
                    "error",
                    models.TextField(
                        blank=True, help_text="Why the cluster last had to restart, until it runs well again."
                    ),
                ),
                ("fence", models.BigIntegerField(default=0, verbose_name="fencing token")),
                (
                    "holder",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="clusters",
                        to="runtime.worker",
                    ),
                ),
            ],
            options={
                "ordering": ("name",),
            },
        ),
        migrations.CreateModel(
            name="Command",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("author", models.TextField()),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "action",
                    models.CharField(
                        choices=[
                            ("apply", "Apply"),
                            ("delete", "Delete"),
                            ("pause", "Pause"),
                            ("resume", "Resume"),
                            ("step", "Step"),
                            ("step-cycle", "Step Cycle"),
                            ("speed", "Speed"),
                        ],
                        max_length=16,
                    ),
                ),
                ("arguments", models.JSONField(default=dict)),
                ("bundle", models.BinaryField(null=True)),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("open", "Open"),
                            ("done", "Done"),
                            ("refused", "Refused"),
                            ("not-found", "Not Found"),
                            ("crashed", "Crashed"),
                            ("withdrawn", "Withdrawn"),
                        ],
                        default="open",
                        max_length=16,
                    ),
                ),
                ("attempts", models.PositiveSmallIntegerField(default=0)),
                ("finished_at", models.DateTimeField(blank=True, null=True)),
                ("result", models.JSONField(default=dict)),
                ("error", models.TextField(blank=True)),
                (
                    "cluster",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="commands",
                        to="runtime.cluster",
                    ),
                ),
            ],
            options={
                "indexes": [models.Index(fields=["cluster", "state", "id"], name="command_queue")],
            },
        ),
    ]
