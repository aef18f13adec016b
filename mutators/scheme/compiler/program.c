/* Compiles the built-in library and a program into one procedure. */
#include "../text/reader.h"
#include "compiler.h"

#define MAX_EXPANSION_BYTES ((size_t)256 << 20)

/* The assembler embeds the library's source, in the order in which it runs. */
#define EMBED(name) ".incbin \"mutators/scheme/library/" name ".scm\"\n"
__asm__(".pushsection .rodata\nlibrary_source:\n" EMBED("syntax") EMBED("lists") EMBED("numbers")
            EMBED("control") EMBED("sequences") EMBED("equality") EMBED("ports") EMBED("printer")
                EMBED("threads") "library_source_end:\n.popsection");
extern const char library_source[] __attribute__((visibility("hidden")));
extern const char library_source_end[] __attribute__((visibility("hidden")));

int add_slot(Compiler *c, Slot slot) {
    APPEND(c->w, Slot, c->program->slots, c->program->slot_count) = slot;
    return c->program->slot_count - 1;
}

/* A boxed local gets a slot too, only so that an error can name it. */
int slot_of(Compiler *c, Binding *variable) {
    if (!variable->slot)
        variable->slot =
            add_slot(c, (Slot){.name = variable->name->text, .in_library = variable->in_library});
    return variable->slot;
}

static void bind_primitives(Compiler *c) {
    for (size_t i = 0; i < primitive_count(); i++) {
        Binding *variable = new_binding(c, name_of(c->w, primitive_name(i)));
        variable->primitive = primitive_value(i);
        bind_name(c, variable->name, variable);
    }
}

static Node *expand_library(Compiler *c) {
    bind_special_forms(c);
    bind_primitives(c);
    bind_operations(c);
    size_t length = (size_t)(library_source_end - library_source);
    Node *library = expand_top_level(c, read_all(c->w, library_source, length, -1));
    while (c->program->slot_count <= SLOT_MAIN) add_slot(c, (Slot){0});
    lookup(name_of(c->w, "%on-error"), LIBRARY_SCOPE)->slot = SLOT_ON_ERROR;
    lookup(name_of(c->w, "%on-start"), LIBRARY_SCOPE)->slot = SLOT_ON_START;
    lookup(name_of(c->w, "%on-terminate"), LIBRARY_SCOPE)->slot = SLOT_ON_TERMINATE;
    return library;
}

Program *compile_program(Workspace *w, const char *text, size_t length) {
    Compiler *c = NEW(w, Compiler, 1);
    *c = (Compiler){.w = w, .program = NEW(w, Program, 1)};
    Syntax *forms = read_all(w, text, length, 1);
    w->size_limit = 16 * w->size + MAX_EXPANSION_BYTES;

    Node *lambda = node_new(c, NODE_LAMBDA, 0, 1), *body = node_new(c, NODE_BODY, 0, 2);
    body->variables = NEW(w, Binding *, 2);
    body->kids[0] = expand_library(c);
    open_program_scope(c);
    body->kids[1] = expand_top_level(c, forms);
    lambda->kids[0] = body;

    const Code *code = generate(c, optimize(c, lambda));
    c->program->slots[SLOT_MAIN].code = code;
    c->program->label_count = w->label_count;
    return c->program;
}
