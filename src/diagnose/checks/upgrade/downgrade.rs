//! `provider-downgrade`: the target is older than the provider that wrote the state.

use crate::core::Severity;
use crate::diagnose::checks::CheckContext;
use crate::diagnose::checks::context::Move;
use crate::diagnose::code::Code;
use crate::diagnose::finding::Finding;

pub fn check(context: &CheckContext) -> Vec<Finding> {
    let of_stack = |(id, stack)| {
        let backwards = context.moves(stack).into_iter().filter(|it| it.from > *it.to);
        backwards.map(move |it| finding(&it).stacks([id]))
    };
    context.each_stack().flat_map(of_stack).collect()
}

fn finding(Move { provider, from, to }: &Move) -> Finding {
    let package = &*provider.package;
    let message =
        format!("{package} goes back from {from} to {to}, which may not read what {from} stored");
    Finding::new(Code::ProviderDowngrade, Severity::Warning, message)
        .plugin(package)
        .cause((from, to))
        .wanted(*to)
        .found(from)
        .fix(format!(
            "Keep an export, and see that `pulumi preview` on {package} {to} replaces nothing."
        ))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::diagnose::checks::scenario::Scenario;

    #[test]
    fn an_older_target_is_a_warning() {
        let upgrade = Scenario::using("2.4.0").upgrade_to("acme@2.1.0");
        assert_eq!(upgrade.summary(check), "warning provider-downgrade");
    }

    #[test]
    fn a_newer_target_is_fine() {
        assert_eq!(Scenario::using("2.4.0").upgrade_to("acme@2.5.0").summary(check), "");
    }
}
