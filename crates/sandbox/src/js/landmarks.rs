//! QuickJS records no position for a declaration, so it would blame a failed `const { a } = b` on the
//! statement before. It does record one for an expression statement, so a `null;` is put in front.

use oxc::allocator::{Allocator, Vec};
use oxc::ast::ast::{Expression, Program, Statement};
use oxc::ast::builder::AstBuilder;
use oxc::ast_visit::{VisitMut, walk_mut};
use oxc::span::GetSpan;

pub fn add<'a>(allocator: &'a Allocator, program: &mut Program<'a>) {
    Landmarks(AstBuilder::new(allocator)).visit_program(program);
}

struct Landmarks<'a>(AstBuilder<'a>);

impl<'a> VisitMut<'a> for Landmarks<'a> {
    fn visit_statements(&mut self, statements: &mut Vec<'a, Statement<'a>>) {
        walk_mut::walk_statements(self, statements);
        let builder = &self.0;
        for statement in std::mem::replace(statements, Vec::new_in(builder)) {
            if matches!(
                statement,
                Statement::VariableDeclaration(_)
                    | Statement::ExportDeclaration(_)
                    | Statement::ForOfStatement(_)
            ) {
                let null = Expression::new_null_literal(statement.span(), builder);
                statements.push(Statement::new_expression_statement(statement.span(), null, builder));
            }
            statements.push(statement);
        }
    }
}
