import catboost from './catboost-params.json';
import { type Complaint, nearest, Refusal } from './refusal';

const accepted = new Set(catboost.accepted);
const refused = new Map<string, string>(Object.entries(catboost.refused));

function objection(name: string): string | undefined {
  if (accepted.has(name)) return undefined;
  return refused.get(name) ?? `is not a CatBoost parameter (${nearest(name, catboost.accepted)})`;
}

/** Refuses, before any machine starts, the parameters that the trainer would refuse by name. */
export function checkParams(train: { params: Record<string, unknown>; engine: string }): void {
  const complaints = Object.keys(train.params).flatMap((name): Complaint[] => {
    const message = objection(name);
    return message ? [{ field: `train.params.${name.slice(0, 80)}`, message }] : [];
  });
  if (complaints.length > 0) throw new Refusal('BAD_PARAMS', complaints);
}
