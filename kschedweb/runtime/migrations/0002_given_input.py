import django.core.validators
import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("runtime", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="GivenInput",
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
                ("digests", models.BinaryField()),
            ],
        ),
        migrations.RemoveField(
            model_name="cluster",
            name="applied_inputs",
        ),
        migrations.AlterField(
            model_name="cluster",
            name="name",
            field=models.SlugField(
                max_length=63,
                unique=True,
                validators=[
                    django.core.validators.RegexValidator(
                        "\\A[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?\\Z",
                        "A name has up to 63 lowercase letters, digits and inner hyphens.",
                    )
                ],
            ),
        ),
    ]
