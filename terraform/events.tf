resource "google_pubsub_topic" "loads" {
  project    = var.project
  name       = "${var.name}-loads"
  labels     = local.labels
  depends_on = [google_project_service.api]
}

# Whoever records an outcome announces it.
resource "google_pubsub_topic_iam_member" "publish" {
  for_each = local.writers

  project = var.project
  topic   = google_pubsub_topic.loads.name
  role    = "roles/pubsub.publisher"
  member  = each.value
}
