import catboost from './catboost-params.json';
import spark from './spark-params.json';
import { type Complaint, nearest, Refusal } from './refusal';

const accepted = new Set(catboost.accepted);
const refused = new Map<string, string>(Object.entries(catboost.refused));

function objection(name: string, engine: string): string | undefined {
  if (accepted.has(name)) {
    return engine === 'spark' && !spark.accepted.includes(name)
      ? 'is not available with engine spark'
      : undefined;
  }
  return refused.get(name) ?? `is not a CatBoost parameter (${nearest(name, catboost.accepted)})`;
}

/** Refuses, before any machine starts, the parameters that the trainer would refuse by name. */
export function checkParams(train: { params: Record<string, unknown>; engine: string }): void {
  const complaints = Object.keys(train.params).flatMap((name): Complaint[] => {
    const message = objection(name, train.engine);
    return message ? [{ field: `train.params.${name.slice(0, 80)}`, message }] : [];
  });
  if (complaints.length > 0) throw new Refusal('BAD_PARAMS', complaints);
}
