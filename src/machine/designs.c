#include "machine/designs.h"

#include <stdio.h>
#include <string.h>

static bool same_text(const char *a, const char *b)
{
	return a && b ? strcmp(a, b) == 0 : a == b;
}

static void other_design(const struct tl_model *model, struct tl_design *design)
{
	bool is_s390 = same_text(model->vendor_id, "IBM/S390");
	const char *name = model->label ? model->label : model->vendor_id;
	if (!name) {
		snprintf(design->name, sizeof(design->name), "unknown");
		return;
	}
	design->is_known = true;
	if (is_s390 && model->label)
		snprintf(design->name, sizeof(design->name), "IBM Z type %s", name);
	else
		snprintf(design->name, sizeof(design->name), "%s", name);
	if (is_s390 || strncmp(name, "POWER", strlen("POWER")) == 0)
		design->vendor = "IBM";
	snprintf(design->pmu, sizeof(design->pmu), is_s390 ? "cpum_cf" : "cpu");
}

void tl_design_of(const struct tl_model *model, struct tl_design *design)
{
	*design = (struct tl_design){0};
	if (model->midr)
		tl_arm_design(model->midr, design);
	else if (model->vendor_id && model->family)
		tl_x86_design(model, design);
	else
		other_design(model, design);
}

bool tl_models_are_alike(const struct tl_model *a, const struct tl_model *b)
{
	return tl_midr_part(a->midr) == tl_midr_part(b->midr) && a->family == b->family &&
	       a->model == b->model && a->role == b->role &&
	       same_text(a->vendor_id, b->vendor_id) && same_text(a->label, b->label);
}

const char *tl_role_pmu(enum tl_role role)
{
	static const char *const names[] = {"cpu", "cpu_core", "cpu_atom", "cpu_lowpower"};
	return names[role];
}
