from django.urls import path

from kschedweb.whatif import views

urlpatterns = [
    path("scenarios/", views.lessons, name="gallery"),
    path("scenarios/<slug:lesson>/", views.open_lesson, name="open-lesson"),
    path("clusters/<slug:name>/what-if/", views.what_if, name="what-if"),
    path("clusters/<slug:name>/what-if/<int:job_id>/", views.answer, name="answer"),
]
