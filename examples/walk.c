/* Counts the cells that a random walk visits. It is slow, and docs/tutorial.md finds out why. */
#include <stdio.h>
#include <stdlib.h>

enum {
	STEPS = 1000000,
	BUCKETS = 1 << 18
};

struct cell {
	unsigned x, y;
	struct cell *next;
};

static struct cell *buckets[BUCKETS];
static unsigned cells;

static unsigned hash(unsigned x, unsigned y)
{
	return (x ^ y) % BUCKETS;
}

static struct cell *find(struct cell *cell, unsigned x, unsigned y)
{
	while (cell && (cell->x != x || cell->y != y))
		cell = cell->next;
	return cell;
}

static __attribute__((noinline)) void visit(unsigned x, unsigned y)
{
	struct cell **bucket = &buckets[hash(x, y)];
	if (find(*bucket, x, y))
		return;
	struct cell *cell = malloc(sizeof(*cell));
	if (!cell)
		abort();
	*cell = (struct cell){x, y, *bucket};
	*bucket = cell;
	cells++;
}

int main(void)
{
	unsigned long long seed = 1;
	unsigned x = 0, y = 0;
	for (int step = 0; step < STEPS; step++) {
		seed = seed * 6364136223846793005U + 1;
		x += (unsigned)(seed >> 32) % 3 - 1;
		y += (unsigned)(seed >> 48) % 3 - 1;
		visit(x, y);
	}
	printf("%u cells\n", cells);
	return 0;
}
