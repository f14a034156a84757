/* What tables and trees share: the subjects that their rows are about, and the rows' making. */
#ifndef TL_PROFILE_SUBJECTS_H
#define TL_PROFILE_SUBJECTS_H

#include "profile/profile.h"

#include <tally/summary.h>

/* A function, a line, a thread and so on. */
struct tl_subject {
	uint64_t key[2];
	struct tally_profile_row row; /* without amounts or a place in a tree */
	bool is_root;                 /* the query's roots name it */
};

/* The subjects of a place, innermost first. */
struct tl_subject_list {
	uint32_t first, count; /* in `listed`; the count is 0 until they are asked for */
};

struct tl_subjects {
	struct tally_profile *profile;
	struct tally_profile_query query;
	const struct tally_profile_weight *weights;
	size_t weight_count, event_count;
	size_t lead; /* the event that orders rows */
	struct tl_pool pool;
	struct tl_subject_list *of_place;
	uint32_t *listed;
	size_t listed_count;
};

/* Whether the query is by something that a place has. If not, a weight has it. */
bool tl_subjects_are_code(const struct tl_subjects *subjects);
/* Fills in of_place for a place. */
struct tally_error *tl_subjects_list(struct tl_subjects *subjects, uint32_t place);
/* Does so for all places of the weights' stacks, and marks those stacks in a new array. */
struct tally_error *tl_subjects_list_all(struct tl_subjects *subjects, bool **used);
struct tally_error *tl_subject_of_weight(struct tl_subjects *subjects,
					 const struct tally_profile_weight *weight,
					 uint32_t *subject);

static inline const struct tl_subject *tl_subject_at(const struct tl_subjects *subjects,
						     uint32_t index)
{
	return (const struct tl_subject *)subjects->pool.items + index;
}

static inline struct tl_subject_list tl_subjects_of_stack(const struct tl_subjects *subjects,
							  uint32_t stack)
{
	return subjects->of_place[tl_stack_at(subjects->profile, stack)->place];
}

/* A table and what it owns. Its amounts are, for each row, all selves and then all totals. */
struct tl_table {
	struct tally_profile_table public;
	struct tally_profile_row *rows;
	struct tally_profile_amount *amounts;
};

typedef struct tally_error *tl_table_filler(struct tl_subjects *subjects, struct tl_table *table);
struct tally_error *tl_table_make(struct tally_profile *profile,
				  const struct tally_profile_query *query, tl_table_filler *fill,
				  struct tally_profile_table **table);

/* The first puts what is larger first. The second settles ties. */
int tl_amounts_compare(const struct tl_subjects *subjects, const struct tally_profile_amount *a,
		       const struct tally_profile_amount *b);
int tl_rows_compare_names(const struct tally_profile_row *a, const struct tally_profile_row *b);

#endif
