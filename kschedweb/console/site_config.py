from django.contrib.admin.apps import AdminConfig


class SiteConfig(AdminConfig):
    """Takes the place of django.contrib.admin among the installed apps."""

    default_site = "kschedweb.console.site.Site"
