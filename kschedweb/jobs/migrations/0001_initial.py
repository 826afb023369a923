import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("runtime", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Job",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("kind", models.CharField(max_length=32)),
                ("arguments", models.JSONField(default=dict)),
                (
                    "key",
                    models.CharField(
                        blank=True, help_text="Equal for jobs that must give the same result.", max_length=64
                    ),
                ),
                ("author", models.TextField(blank=True)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("queued", "Queued"),
                            ("running", "Running"),
                            ("done", "Done"),
                            ("refused", "Refused"),
                            ("not-found", "Not Found"),
                            ("failed", "Failed"),
                            ("cancelled", "Cancelled"),
                        ],
                        default="queued",
                        max_length=16,
                    ),
                ),
                (
                    "due_at",
                    models.DateTimeField(
                        help_text="When a queued job is sent again, or a silent running one counts as lost."
                    ),
                ),
                ("cancel_requested", models.BooleanField(default=False)),
                ("progress", models.FloatField(default=0, help_text="From 0 to 1.")),
                ("note", models.TextField(blank=True, help_text="What it is doing.")),
                ("finished_at", models.DateTimeField(blank=True, null=True)),
                ("result", models.BinaryField(null=True)),
                ("error", models.TextField(blank=True)),
                (
                    "cluster",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="jobs",
                        to="runtime.cluster",
                    ),
                ),
            ],
            options={
                "indexes": [
                    models.Index(fields=["cluster", "key"], name="job_by_key"),
                    models.Index(fields=["kind", "created_at"], name="job_by_age"),
                ],
            },
        ),
    ]
