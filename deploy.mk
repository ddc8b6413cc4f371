# Google Cloud. docs/deploy.md explains each target.

TERRAFORM ?= terraform
# Not ?=, since some shells export NAME and IMAGE for their own ends.
NAME = dropload
IMAGE =
FEEDS =
VARS =
DEPLOYMENT = --terraform "$(TERRAFORM)" --project "$(PROJECT)" --region "$(REGION)" --name "$(NAME)" \
	--feeds "$(FEEDS)" --vars "$(VARS)"

.PHONY: deploy destroy smoke test-infra

deploy: install ## Deploy to Google Cloud: PROJECT=id REGION=region [NAME=dropload] [FEEDS=dir] [VARS=file] [IMAGE=image]
	$(BIN)/python -m terraform.scripts.deployment deploy $(DEPLOYMENT) --image "$(IMAGE)"

destroy: install ## Delete a deployment with its files and tables: PROJECT=id REGION=region [NAME=dropload]
	$(BIN)/python -m terraform.scripts.deployment destroy $(DEPLOYMENT)

smoke: install ## Prove the deployment in deployment.json, from its trigger to its events
	$(BIN)/python -m terraform.scripts.smoke deployment.json

# A data folder of its own keeps the tests away from a deployment's backend.
test-infra: export TF_DATA_DIR = .terraform/tests
test-infra: install ## Check the Terraform, and that it agrees with the Python
	$(TERRAFORM) -chdir=terraform fmt -check -diff -recursive
	$(TERRAFORM) -chdir=terraform init -backend=false -input=false >/dev/null
	$(TERRAFORM) -chdir=terraform validate
	$(TERRAFORM) -chdir=terraform test
	TERRAFORM="$(TERRAFORM)" $(BIN)/pytest -m infra tests/infra
