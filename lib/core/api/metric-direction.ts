/** Whether the lowest or the highest value of a metric is the best, as far as its name tells. */

export type Direction = 'lowest' | 'highest';

const LOWEST =
  `loss losses error errors err rmse mse mae mape smape msle rmsle nrmse mase medae mad brier deviance
  entropy perplexity nll multiclass onevsall quantile expectile huber poisson tweedie logcosh hinge pinball crps
  ece aic bic wer cer fpr fnr std stddev seconds time latency cost`.split(/\s+/);
const HIGHEST =
  `accuracy acc f1 fbeta fscore auc auroc auprc prauc r2 rsquared kappa mcc precision recall sensitivity
  specificity iou miou jaccard dice ndcg map mrr gini likelihood correlation corr nse kge oa tpr`.split(
    /\s+/,
  );
/** A shorter word inside another is chance, as `err` in "berry". */
const MIN_EMBEDDED_LENGTH = 4;

/** `valRMSE@10` gives val, rmse and 10. */
const wordsOf = (name: string): string[] =>
  name
    .replace(/([a-z\d])([A-Z])|([A-Z])([A-Z][a-z])/g, '$1$3 $2$4')
    .toLowerCase()
    .split(/[^a-z\d]+/);

function directionBy(matches: (known: string) => boolean): Direction | undefined {
  if (LOWEST.some(matches)) return 'lowest';
  return HIGHEST.some(matches) ? 'highest' : undefined;
}

/** The last word that is known decides: `accuracy_std` is a spread. Undefined if none is. */
export function directionOf(metric: string): Direction | undefined {
  const words = wordsOf(metric);
  const joined = words.join('');
  const direction =
    words.map((word) => directionBy((known) => known === word)).findLast(Boolean) ??
    directionBy((known) => joined.replace(/\d+$/, '').endsWith(known) || joined.endsWith(known)) ??
    directionBy((known) => known.length >= MIN_EMBEDDED_LENGTH && joined.includes(known));
  // As in scikit-learn's `neg_mean_squared_error`. A "negative" class's precision is not negated.
  const isNegated = words.includes('neg') || /negative(log)?likelihood/.test(joined);
  if (!direction || !isNegated) return direction;
  return direction === 'lowest' ? 'highest' : 'lowest';
}
