#include "support/tables.h"

struct core_view view_core(const char *snapshot, size_t core_type, const char *tables)
{
	struct tally_machine *machine;
	struct core_view view;
	assert_ok(tally_machine_open(snapshot, &machine));
	assert_ok(tally_machine_core_type(machine, core_type, &view.type));
	assert_non_null(view.type);
	assert_ok(tl_vendor_open(machine, tables, &view.vendor));
	tally_machine_free(machine);
	return view;
}

const char *terms_in(struct core_view view, const char *name)
{
	struct tl_vendor_event event;
	assert_ok(tl_vendor_find(view.vendor, TL_VENDOR_TABLES, view.type, name, &event));
	if (!event.name)
		return "unknown";
	return text_of("%s", event.refusal ? event.refusal : event.terms);
}

const char *terms_on(const char *snapshot, const char *tables, const char *name)
{
	struct core_view view = view_core(snapshot, 0, tables);
	const char *terms = terms_in(view, name);
	tl_vendor_free(view.vendor);
	return terms;
}

struct tally_error *error_on(const char *snapshot, const char *tables)
{
	struct core_view view = view_core(snapshot, 0, tables);
	bool covered;
	struct tally_error *error =
		tl_vendor_covers(view.vendor, TL_VENDOR_TABLES, view.type, &covered);
	tl_vendor_free(view.vendor);
	return error;
}

const char *fresh_index(void)
{
	const char *folder = scratch_folder();
	assert_int_equal(setenv("XDG_DATA_HOME", folder, 1), 0);
	return text_of("%s/tally/vendor-tables-1.index", folder);
}

const char *published(const char *path)
{
	return shared_data(text_of("vendor-events/%s", path));
}

const char *snapshot_intel(unsigned model, unsigned stepping)
{
	return snapshot_x86((struct x86_model){"GenuineIntel", 6, model, stepping, .cpus = 2});
}

const char *snapshot_amd(unsigned family, unsigned model)
{
	return snapshot_x86((struct x86_model){"AuthenticAMD", family, model, .cpus = 2});
}

#define INTEL(folder, name) "intel-perfmon/" folder "/events/" name "_core.json"

const struct x86_table x86_tables[] = {
	{INTEL("HSW", "haswell"), 6, 0x3c, 0, "cpu"},
	{INTEL("HSX", "haswellx"), 6, 0x3f, 0, "cpu"},
	{INTEL("BDW", "broadwell"), 6, 0x3d, 0, "cpu"},
	{INTEL("BDW-DE", "broadwellde"), 6, 0x56, 0, "cpu"},
	{INTEL("BDX", "broadwellx"), 6, 0x4f, 0, "cpu"},
	{INTEL("SKL", "skylake"), 6, 0x5e, 0, "cpu"},
	{INTEL("SKX", "skylakex"), 6, 0x55, 4, "cpu"},
	{INTEL("CLX", "cascadelakex"), 6, 0x55, 7, "cpu"},
	{INTEL("ICL", "icelake"), 6, 0x7e, 0, "cpu"},
	{INTEL("ICX", "icelakex"), 6, 0x6a, 0, "cpu"},
	{INTEL("TGL", "tigerlake"), 6, 0x8c, 0, "cpu"},
	{INTEL("RKL", "rocketlake"), 6, 0xa7, 0, "cpu"},
	{INTEL("SPR", "sapphirerapids"), 6, 0x8f, 0, "cpu"},
	{INTEL("EMR", "emeraldrapids"), 6, 0xcf, 0, "cpu"},
	{INTEL("GNR", "graniterapids"), 6, 0xad, 0, "cpu"},
	{INTEL("KNL", "knightslanding"), 6, 0x57, 0, "cpu"},
	{INTEL("GLM", "goldmont"), 6, 0x5c, 0, "cpu"},
	{INTEL("GLP", "goldmontplus"), 6, 0x7a, 0, "cpu"},
	{INTEL("SNR", "snowridgex"), 6, 0x86, 0, "cpu"},
	{INTEL("EHL", "elkhartlake"), 6, 0x96, 0, "cpu"},
	{INTEL("SRF", "sierraforest"), 6, 0xaf, 0, "cpu"},
	{INTEL("GRR", "grandridge"), 6, 0xb6, 0, "cpu"},
	{INTEL("CWF", "clearwaterforest"), 6, 0xdd, 0, "cpu"},
	{INTEL("ADL", "alderlake_goldencove"), 6, 0x97, 0, "cpu_core"},
	{INTEL("ADL", "alderlake_gracemont"), 6, 0x97, 0, "cpu_atom"},
	{INTEL("MTL", "meteorlake_redwoodcove"), 6, 0xaa, 0, "cpu_core"},
	{INTEL("MTL", "meteorlake_crestmont"), 6, 0xaa, 0, "cpu_atom"},
	{INTEL("LNL", "lunarlake_lioncove"), 6, 0xbd, 0, "cpu_core"},
	{INTEL("LNL", "lunarlake_skymont"), 6, 0xbd, 0, "cpu_atom"},
	{INTEL("ARL", "arrowlake_lioncove"), 6, 0xc6, 0, "cpu_core"},
	{INTEL("ARL", "arrowlake_skymont"), 6, 0xc6, 0, "cpu_atom"},
	{INTEL("ARL", "arrowlake_crestmont"), 6, 0xc5, 0, "cpu_lowpower"},
	{INTEL("PTL", "pantherlake_cougarcove"), 6, 0xcc, 0, "cpu_core"},
	{INTEL("PTL", "pantherlake_darkmont"), 6, 0xcc, 0, "cpu_atom"},
	{INTEL("NVL", "novalake_coyotecove"), 18, 0x01, 0, "cpu_core"},
	{INTEL("NVL", "novalake_arcticwolf"), 18, 0x01, 0, "cpu_atom"},
	{"amd-linux-GPL/amdzen1", 23, 0x01, 0, "cpu"},
	{"amd-linux-GPL/amdzen2", 23, 0x31, 0, "cpu"},
	{"amd-linux-GPL/amdzen3", 25, 0x01, 0, "cpu"},
	{"amd-linux-GPL/amdzen4", 25, 0x11, 0, "cpu"},
	{"amd-linux-GPL/amdzen5", 26, 0x02, 0, "cpu"},
	{"amd-linux-GPL/amdzen6", 26, 0x50, 0, "cpu"},
	{0},
};

static void put(const char *root, const char *pmu, const char *file, const char *text)
{
	write_file(root, text_of(TL_PMU_FOLDER "/%s/%s", pmu, file), text);
}

/* The last of the four CPUs moves from cpu_atom to cpu_lowpower. */
static void add_low_power_core(const char *root)
{
	static const char *const files[][2] = {
		{"type", "20"},
		{"cpus", "3"},
		{"format/event", "config:0-7"},
		{"format/edge", "config:18"},
		{"format/inv", "config:23"},
		{"format/cmask", "config:24-31"},
		{"format/offcore_rsp", "config1:0-63"},
		{"format/ldlat", "config1:0-15"},
		{"caps/max_precise", "3"},
	};
	put(root, "cpu_atom", "cpus", "2");
	for (size_t i = 0; i < sizeof(files) / sizeof(files[0]); i++)
		put(root, "cpu_lowpower", files[i][0], files[i][1]);
}

const char *snapshot_for(const struct x86_table *table, size_t *core_type)
{
	*core_type = 0;
	if (strncmp(table->path, "amd", 3) == 0)
		return snapshot_amd(table->family, table->model);
	bool is_hybrid = strcmp(table->pmu, "cpu") != 0;
	const char *root = snapshot_x86((struct x86_model){"GenuineIntel", table->family,
							   table->model, table->stepping, .cpus = 4,
							   .atom_cpus = is_hybrid ? 2 : 0});
	if (strcmp(table->pmu, "cpu_atom") == 0)
		*core_type = 1;
	if (strcmp(table->pmu, "cpu_lowpower") == 0) {
		*core_type = 2;
		add_low_power_core(root);
	}
	put(root, table->pmu, "format/any", "config:21");
	put(root, table->pmu, "format/umask", "config:8-15,40-47");
	return root;
}

const char *write_json(const char *folder, const char *path, const char *text)
{
	char *json = text_of("%s", text);
	for (char *quote = json; (quote = strchr(quote, '\''));)
		*quote = '"';
	return write_file(folder, path, json);
}

const char *zen3_tables(const char *entries)
{
	const char *folder = scratch_folder();
	write_file(folder, "mapfile.csv", "AuthenticAMD-25-1,v1,zen,core\n");
	write_json(folder, "zen/topic.json", text_of("[%s]", entries));
	return folder;
}

const char *skylake_tables(const char *entries)
{
	const char *folder = scratch_folder();
	write_file(folder, "mapfile.csv", "GenuineIntel-6-55,V1,/SKX/events/core.json,core,,,\n");
	write_json(folder, "SKX/events/core.json", text_of("{'Events': [%s]}", entries));
	return folder;
}
