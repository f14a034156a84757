/* Formulas. The first byte chooses a machine for a file of metrics, or a recipe, or -M's names. */
#include "fuzz/bundle.h"
#include "fuzz/machines.h"

enum {
	RECIPE = MACHINES,
	NAMES,
	CHOICES,
	READINGS = 24
};

static const char *file;

void fuzz_begin(void)
{
	file = text_of("%s/my.metrics", scratch_folder());
}

static void add_choice(int choice, const char *text)
{
	add_text_seed(text_of("%c%s", CHOICES + choice, text));
}

static void add_built_in(int machine, const char *name)
{
	size_t size;
	TL_AUTO_FREE char *text =
		file_bytes(text_of("%s/metrics/%s.metrics", source_folder(), name), &size);
	add_choice(machine, text);
}

void fuzz_seeds(void)
{
	add_built_in(SKYLAKE, "topdown-skylake");
	add_built_in(ALDER_LAKE, "topdown-intel");
	add_built_in(ZEN3, "topdown-amd");
	add_built_in(NEOVERSE_N1, "topdown-neoverse-n1");
	for (int machine = 0; machine < MACHINES; machine++) {
		add_choice(machine, "[a]\nformula: cycles:u / (1e3 + 0x10 * -instructions)\n");
		add_choice(machine,
			   "family: f\nevent e: r11\n[a]\nformula: min(e, _b) / #seconds # c\n"
			   "unit: %\nmeaning: One\n  two.\nmodes: all\n[_b]\nwhen: #smt_on or 1\n"
			   "formula: d_ratio(\"task-clock\", ipc) if has_event(slots) else 2\n");
		add_choice(machine, "[a]\nformula: max(cycles, 1) if cycles <= page-faults and "
				    "#model != 3 else top / plain\n");
	}
	add_choice(RECIPE, "e1 e0 /");
	add_choice(RECIPE, "both m2 t3 1e-9 * seconds + e4 e7 < e1 if 100 min");
	add_choice(NAMES, "ipc,caches,topdown:2,TopdownL1,tma_top,extra");
}

void fuzz_one(const char *data, size_t size)
{
	if (!size)
		return;
	unsigned choice = (uint8_t)data[0] % CHOICES;
	if (choice == RECIPE) {
		struct tally_reading readings[READINGS];
		struct tally_metric_result result;
		make_readings(readings, READINGS);
		if (accepted(tally_recipe_evaluate(data + 1, readings, READINGS, size, &result)))
			touch(result.why);
	} else if (choice == NAMES) {
		/* A slash would name a file of this machine. */
		if (!strchr(data + 1, '/'))
			use_metrics(made_catalog(size % MACHINES), data + 1);
	} else {
		REQUIRE(put_file(file, data + 1, size - 1));
		use_metrics(made_catalog(choice), file);
	}
}
