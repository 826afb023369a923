import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("runtime", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="PausedCycle",
            fields=[
                (
                    "cluster",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="+",
                        serialize=False,
                        to="runtime.cluster",
                    ),
                ),
                ("seq", models.BigIntegerField(verbose_name="frame")),
                ("step", models.TextField(help_text="A stage, or a stage and a plugin, as Filter/NodeAffinity.")),
                ("record", models.BinaryField(help_text="As far as the cycle has come.")),
                ("nodes", models.JSONField(help_text="The names that the record's arrays stand for.")),
                ("decision_id", models.BigIntegerField(help_text="Set once the cycle has ended.", null=True)),
            ],
        ),
    ]
